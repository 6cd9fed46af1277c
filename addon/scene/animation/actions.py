"""Playing a named clip in place of what a character plays now."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

import bpy

from ....core.level.errors import CheckError
from .curves import animation_of, curves_of, strips_of
from .state import Keepsake

_NAMES_LISTED = 12


class Role(NamedTuple):
    """What one data-block plays of a clip. Slots exist from Blender 4.4 on."""

    block: bpy.types.ID
    action: bpy.types.Action
    action_slot: Any = None


@contextmanager
def playing(name: str, scene: bpy.types.Scene, keepsake: Keepsake) -> Iterator[list[bpy.types.ID]]:
    """Play the action or NLA track of this name alone. Gives the data-blocks that play it."""
    roles = _cast(name, scene)
    with ExitStack() as undo:
        for role in roles:
            keepsake.keep(role.block, curves_of(role))
            undo.enter_context(_assigned(role))
        yield [role.block for role in roles]


def stashed_clips(scene: bpy.types.Scene) -> dict[str, list[Role]]:
    """By the name of their NLA tracks, which is how the glTF importer names clips."""
    clips: dict[str, list[Role]] = {}
    for block in _players(scene):
        for track, role in _roles_of(block):
            if track:
                clips.setdefault(track, []).append(role)
    return clips


def assign(data: Any, values: dict[str, Any]) -> None:
    """Set those of the values that this Blender's animation data has."""
    for name, value in values.items():
        if getattr(data, name, value) != value:
            setattr(data, name, value)


def _players(scene: bpy.types.Scene) -> list[bpy.types.ID]:
    keys = (key for obj in scene.objects if (key := getattr(obj.data, "shape_keys", None)))
    return list(dict.fromkeys([*scene.objects, *keys]))


def _roles_of(block: bpy.types.ID) -> list[tuple[str | None, Role]]:
    """What is assigned to a data-block, and what is in each of its NLA tracks."""
    data = animation_of(block)
    if data is None:
        return []
    strips = [(track.name, strip) for track in data.nla_tracks for strip in strips_of(track)]
    players: list[tuple[str | None, Any]] = [(None, data), *strips]
    return [(track, Role(block, own.action, getattr(own, "action_slot", None))) for track, own in players if own.action]


def _cast(name: str, scene: bpy.types.Scene) -> list[Role]:
    blocks = _players(scene)
    clips = _known_clips(blocks)
    names = [*clips, *(action.name for action in bpy.data.actions)]
    match = name if name in names else next((other for other in names if other.casefold() == name.casefold()), None)
    if match is None:
        known = sorted(set(names))
        listed = ", ".join(known[:_NAMES_LISTED]) + (", ..." if len(known) > _NAMES_LISTED else "")
        raise CheckError(
            f'There is no action "{name}". ' + (f"The file has: {listed}." if known else "The file has none.")
        )
    return list(clips[match].values()) if match in clips else _audition(bpy.data.actions[match], blocks)


def _known_clips(blocks: list[bpy.types.ID]) -> dict[str, dict[bpy.types.ID, Role]]:
    """Who plays what already. Importers name an NLA track after the clip, or add the object's name to the action's."""
    clips: dict[str, dict[bpy.types.ID, Role]] = {}
    for block in blocks:
        for track, role in _roles_of(block):
            bare = role.action.name.removesuffix(f"_{block.name}").removeprefix(f"{block.name}|")
            for name in filter(None, (role.action.name, track, bare)):
                clips.setdefault(name, {}).setdefault(block, role)
    # The FBX importer assigns only the first take. All are named "Object|Take", and a take may be "Object|Action".
    owners = {block.name: block for block in reversed(blocks)}
    for action in bpy.data.actions:
        owner, _, take = action.name.partition("|")
        if take and owner in owners:
            role = Role(owners[owner], action, next(iter(getattr(action, "slots", ())), None))
            for name in action.name, take, take.removeprefix(f"{owner}|"):
                clips.setdefault(name, {}).setdefault(role.block, role)
    return clips


def _audition(action: bpy.types.Action, blocks: list[bpy.types.ID]) -> list[Role]:
    """Find who can play an action that nobody does."""
    roles: dict[bpy.types.ID, Role] = {}
    for slot in getattr(action, "slots", None) or [None]:
        paths = {curve.data_path for curve in curves_of(Role(action, action, slot))}
        scores = {block: sum(_has(block, path) for path in paths) for block in blocks}
        best = max(scores.values(), default=0)
        able = [block for block, score in scores.items() if score == best > 0]
        # Every object has a location, so its curves do not say whose they are. Bones and shape keys do.
        named = [block for block in able if slot and block.name == slot.name_display]
        able = named or [block for block in able if animation_of(block)] or able
        if len(able) == 1 or any('["' in path for path in paths):
            roles |= {block: Role(block, action, slot) for block in able}
    if not roles:
        raise CheckError(
            f'Cannot tell which object plays the action "{action.name}". Assign it, or stash it in the NLA.'
        )
    return list(roles.values())


def _has(block: bpy.types.ID, path: str) -> bool:
    try:
        block.path_resolve(path)
    except ValueError:
        return False
    return True


@contextmanager
def _assigned(role: Role) -> Iterator[None]:
    block = role.block
    had_data = animation_of(block) is not None
    data: Any = block.animation_data_create()
    if data.use_tweak_mode:
        raise CheckError(f'Leave Tweak Mode in the NLA editor before playing another action on "{block.name}".')
    # In this order: the slot belongs to the action, and assigning either overwrites the slot last used.
    wanted = {"action": role.action, "action_slot": role.action_slot, "use_nla": False, "action_influence": 1.0}
    before = {name: getattr(data, name) for name in (*wanted, "last_slot_identifier") if hasattr(data, name)}
    try:
        assign(data, wanted)
        yield
    finally:
        with suppress(ReferenceError):
            if had_data:
                assign(animation_of(block), before)
            else:
                block.animation_data_clear()
