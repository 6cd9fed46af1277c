"""What the operators do to the view and to the level."""
