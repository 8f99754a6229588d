"""Kilo, a fork of opencode."""
