"""What the interface says, in the user's language and the scene's units."""
