"""The web frameworks, which build on TypeScript's parts and bring their own checkers and servers."""
