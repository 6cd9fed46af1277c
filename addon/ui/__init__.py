"""Panels, operators and drawing."""
