"""Convex shapes: GJK, EPA, separating axes, hulls and fits."""
