"""Installing into agent programs, and undoing it. What differs between them is in `clients`."""
