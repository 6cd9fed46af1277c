"""A scene's latest result: the `review` of a `subject`, which `listing` lays out as rows as `view` asks."""
