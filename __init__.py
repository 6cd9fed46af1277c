"""Collision Check: what is wrong with a level's collision, before it reaches an engine."""

# Nothing is imported here, so that `collision_check.core` loads where there is no Blender.


def register() -> None:
    from .addon import registration

    registration.register()


def unregister() -> None:
    from .addon import registration

    registration.unregister()
