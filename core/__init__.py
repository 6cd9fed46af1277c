"""Collision detection on arrays of pairs, with NumPy alone."""
