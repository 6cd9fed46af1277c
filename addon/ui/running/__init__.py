"""Running checks in the window: `jobs` runs one in slices, `watch` hears of changes, and `live` checks those again."""
