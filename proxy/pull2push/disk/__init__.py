"""A project's files: what is there, what changes, and what they held before."""
