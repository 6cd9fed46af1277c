"""Playing a named clip in place of what a character plays now."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

import bpy

from ....core.level.errors import CheckError
from .curves import animation_of, curves_of, strips_of
from .frames import SavedValues

_NAMES_LISTED = 12


class Assignment(NamedTuple):
    """What one data-block plays of a clip. Slots exist from Blender 4.4 on."""

    block: bpy.types.ID
    action: bpy.types.Action
    action_slot: Any = None


@contextmanager
def playing(name: str, scene: bpy.types.Scene, saved: SavedValues) -> Iterator[list[bpy.types.ID]]:
    """Play the action or NLA track of this name alone. Gives the data-blocks that play it."""
    assignments = _assignments_for(name, scene)
    with ExitStack() as undo:
        for assignment in assignments:
            saved.keep(assignment.block, curves_of(assignment))
            undo.enter_context(_assigned(assignment))
        yield [assignment.block for assignment in assignments]


def assign_clip(name: str, scene: bpy.types.Scene) -> None:
    """Leave the clip playing, as `playing` has it for a while."""
    for assignment in _assignments_for(name, scene):
        data: Any = assignment.block.animation_data_create()
        if data.action and data.action != assignment.action and data.action.users == 1:
            data.action.use_fake_user = True  # Or else it would be lost with the next save.
        assign(data, _alone(assignment, data))


def every_clip(scene: bpy.types.Scene) -> tuple[dict[str, list[bpy.types.ID]], list[str]]:
    """The data-blocks that play each clip, and the unused actions whose owner cannot be told."""
    blocks = _animatable_blocks(scene)
    # The glTF importer may split a clip into an action for each object, and add the object's name to each.
    whole = {
        assignment.action: assignment.action.name.removesuffix(f"_{block.name}")
        for block in blocks
        for track, assignment in _assignments_of(block)
        if track and assignment.action.name.endswith(f"_{block.name}")
    }
    known, clips, ownerless = _known_clips(blocks), {}, []
    for action in bpy.data.actions:
        name = whole.get(action, action.name)
        if name in known:
            clips[name] = list(known[name])
        elif action.users == action.use_fake_user:
            try:
                clips[name] = [assignment.block for assignment in _guess_owners(action, blocks)]
            except CheckError:
                ownerless.append(name)
    return clips, ownerless


def stashed_clips(scene: bpy.types.Scene) -> dict[str, list[Assignment]]:
    """By the name of their NLA tracks, which is how the glTF importer names clips."""
    clips: dict[str, list[Assignment]] = {}
    for block in _animatable_blocks(scene):
        for track, assignment in _assignments_of(block):
            if track:
                clips.setdefault(track, []).append(assignment)
    return clips


def assign(data: Any, values: dict[str, Any]) -> None:
    """Set those of the values that this Blender's animation data has."""
    for name, value in values.items():
        if getattr(data, name, value) != value:
            setattr(data, name, value)


def _animatable_blocks(scene: bpy.types.Scene) -> list[bpy.types.ID]:
    keys = (key for obj in scene.objects if (key := getattr(obj.data, "shape_keys", None)))
    return list(dict.fromkeys([*scene.objects, *keys]))


def _assignments_of(block: bpy.types.ID) -> list[tuple[str | None, Assignment]]:
    """What is assigned to a data-block, and what is in each of its NLA tracks."""
    data = animation_of(block)
    if data is None:
        return []
    strips = [(track.name, strip) for track in data.nla_tracks for strip in strips_of(track)]
    players: list[tuple[str | None, Any]] = [(None, data), *strips]
    return [
        (track, Assignment(block, own.action, getattr(own, "action_slot", None)))
        for track, own in players
        if own.action
    ]


def _assignments_for(name: str, scene: bpy.types.Scene) -> list[Assignment]:
    blocks = _animatable_blocks(scene)
    clips = _known_clips(blocks)
    names = [*clips, *(action.name for action in bpy.data.actions)]
    match = name if name in names else next((other for other in names if other.casefold() == name.casefold()), None)
    if match is None:
        known = sorted(set(names))
        listed = ", ".join(known[:_NAMES_LISTED]) + (", ..." if len(known) > _NAMES_LISTED else "")
        raise CheckError(
            f'There is no action "{name}". ' + (f"The file has: {listed}." if known else "The file has none.")
        )
    return list(clips[match].values()) if match in clips else _guess_owners(bpy.data.actions[match], blocks)


def _known_clips(blocks: list[bpy.types.ID]) -> dict[str, dict[bpy.types.ID, Assignment]]:
    """Assignments by clip name. Importers name an NLA track after the clip, or add the object's name to the action."""
    clips: dict[str, dict[bpy.types.ID, Assignment]] = {}
    for block in blocks:
        for track, assignment in _assignments_of(block):
            bare = assignment.action.name.removesuffix(f"_{block.name}").removeprefix(f"{block.name}|")
            for name in filter(None, (assignment.action.name, track, bare)):
                clips.setdefault(name, {}).setdefault(block, assignment)
    # The FBX importer assigns only the first take. All are named "Object|Take", and a take may be "Object|Action".
    owners = {block.name: block for block in reversed(blocks)}
    for action in bpy.data.actions:
        owner, _, take = action.name.partition("|")
        if take and owner in owners:
            assignment = Assignment(owners[owner], action, next(iter(getattr(action, "slots", ())), None))
            for name in action.name, take, take.removeprefix(f"{owner}|"):
                clips.setdefault(name, {}).setdefault(assignment.block, assignment)
    return clips


def _guess_owners(action: bpy.types.Action, blocks: list[bpy.types.ID]) -> list[Assignment]:
    """Guess which data-blocks an unassigned action is for, from the properties that it animates."""
    assignments: dict[bpy.types.ID, Assignment] = {}
    for slot in getattr(action, "slots", None) or [None]:
        paths = {curve.data_path for curve in curves_of(Assignment(action, action, slot))}
        scores = {block: sum(_has(block, path) for path in paths) for block in blocks}
        best = max(scores.values(), default=0)
        able = [block for block, score in scores.items() if score == best > 0]
        # Every object has a location, so its curves do not say whose they are. Bones and shape keys do.
        named = [block for block in able if slot and block.name == slot.name_display]
        able = named or [block for block in able if animation_of(block)] or able
        if len(able) == 1 or any('["' in path for path in paths):
            assignments |= {block: Assignment(block, action, slot) for block in able}
    if not assignments:
        raise CheckError(
            f'Cannot tell which object plays the action "{action.name}". Assign it, or stash it in the NLA.'
        )
    return list(assignments.values())


def _has(block: bpy.types.ID, path: str) -> bool:
    try:
        block.path_resolve(path)
    except ValueError:
        return False
    return True


def _alone(assignment: Assignment, data: Any) -> dict[str, Any]:
    """The values with which animation data plays just this."""
    if data.use_tweak_mode:
        raise CheckError(
            f'Leave Tweak Mode in the NLA editor before playing another action on "{assignment.block.name}".'
        )
    # In this order: the slot belongs to the action, and assigning either overwrites the slot last used.
    return {
        "action": assignment.action,
        "action_slot": assignment.action_slot,
        "use_nla": False,
        "action_influence": 1.0,
    }


@contextmanager
def _assigned(assignment: Assignment) -> Iterator[None]:
    block = assignment.block
    had_data = animation_of(block) is not None
    data: Any = block.animation_data_create()
    wanted = _alone(assignment, data)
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
