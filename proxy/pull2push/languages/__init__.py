"""One folder or module for each language that needs code. `engine/registry.py` lists them."""
