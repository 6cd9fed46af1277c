"""Collision Check: what clips, what is buried or doubled, and on which frames something tunnels."""

# Nothing is imported here, so that `collision_check.core` loads where there is no Blender.


def register() -> None:
    from .addon import registration

    registration.register()


def unregister() -> None:
    from .addon import registration

    registration.unregister()
