"""Runs inside Blender: the pictures in docs/images, all of the demo level."""

from typing import Any

import bpy

from window.user import Pause, User


def choose(user: User, name: str) -> Pause:
    rows = user.review.listing.rows
    with user.in_viewport():
        manager: Any = bpy.context.window_manager
        manager.collision_check_list.index = next(i for i, row in enumerate(rows) if name in row.finding.labels)
    yield from user.settle()


def step_all(user: User) -> Pause:
    yield from user.settle()
    yield from user.open_sidebar()
    user.photograph("empty")
    yield from user.call("collision_check.demo")
    yield from user.call("collision_check.check")
    user.photograph("check")
    yield from choose(user, "Sunk Crate")
    user.photograph("crate")
    yield from user.call("collision_check.sweep")
    yield from choose(user, "Bullet")
    user.photograph("bullet")
    yield from choose(user, "Door")
    user.photograph("door")
