"""Approximate convex decomposition: a few convex pieces that cover a mesh, and stick out by no more than a length."""
