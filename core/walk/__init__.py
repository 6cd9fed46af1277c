"""Where an upright capsule can get to in a `World`, and where it falls out, sticks or is stopped. See docs/walk.md."""
