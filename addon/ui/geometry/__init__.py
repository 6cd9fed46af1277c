"""Findings as lines and triangles, ready to be drawn."""
