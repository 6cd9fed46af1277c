"""Convex shapes: support functions, GJK, EPA, separating axes, hulls and fits."""
