"""opencode, and its fork Kilo."""
