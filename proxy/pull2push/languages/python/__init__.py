"""Python: its environments, its type checkers and their servers."""
