"""The agent built into VS Code, by its documentation."""
