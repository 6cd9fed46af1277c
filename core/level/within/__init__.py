"""Faults within one mesh. `faults` finds those of a mesh by itself, and `check` puts them where it is placed."""
