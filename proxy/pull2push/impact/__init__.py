"""What a change broke: the quick pass, and the verdict of the project's own checker."""
