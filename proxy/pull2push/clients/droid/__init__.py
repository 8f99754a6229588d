"""Factory Droid, by its documentation."""
