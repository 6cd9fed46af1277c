"""The command line and its workers."""
