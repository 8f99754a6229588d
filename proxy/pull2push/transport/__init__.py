"""Connections, child processes and the log."""
