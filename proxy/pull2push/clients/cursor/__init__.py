"""Cursor, by its documentation."""
