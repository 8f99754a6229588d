"""The owner of every backend and project, and the LSP sessions that use them."""
