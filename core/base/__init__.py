"""Arrays, vectors, validation, batching, and the tolerances that decide a verdict."""
