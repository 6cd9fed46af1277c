"""Bounding volume hierarchies: build, refit, traversal and the broad phase. Nothing else knows their nodes."""
