"""Degree and set-size distributions from samples."""
