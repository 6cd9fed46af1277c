"""Bodies in, findings out."""
