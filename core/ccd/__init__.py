"""Continuous collision detection: paths, swept shapes and times of impact."""
