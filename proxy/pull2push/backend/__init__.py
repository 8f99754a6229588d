"""One language server as its clients see it, across its processes."""
