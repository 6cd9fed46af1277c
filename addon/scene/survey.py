"""What is known of a scene's objects before their geometry is read."""

from collections import Counter
from collections.abc import Container, Set
from dataclasses import dataclass, field
from typing import NamedTuple

import bpy

from ...core.level.bodies import Unchecked
from ...core.level.options import Options, StandIn
from .. import settings
from .outline import Outline, has_geometry, parents_of
from .scope import Scope
from .usage import HIDDEN, SCENERY, Usage, classify_objects


class Entry(NamedTuple):
    collections: tuple[str, ...]
    parents: tuple[str, ...]
    stand_in: StandIn | None  # The user's choice for this object.
    data: str | None  # Its data's name, if other objects use that too.
    moves: bool


@dataclass(eq=False)
class Survey:
    """The objects that take part in a check. Holds no reference to Blender's data, so it survives an undo."""

    usages: dict[str, Usage]
    chosen: Set[str] | None  # Those that the scope names, and their colliders.
    entries: dict[str, Entry] = field(default_factory=dict)  # Those that take part.
    left_out: Counter[str] = field(default_factory=Counter)
    unchecked: list[Unchecked] = field(default_factory=list)


def survey_objects(outline: Outline, options: Options, scope: Scope, unlisted: Container[str]) -> Survey:
    """Choose the objects that take part. Those named in `unlisted` do although they are hidden."""
    usages = classify_objects(outline, options)
    survey = Survey(usages, _with_colliders(scope.objects, usages))
    for name, obj in outline.objects.items():
        if not (scope.against_scene or survey.chosen is None or name in survey.chosen):
            continue
        usage = usages.get(name, SCENERY)
        if usage.unreadable:
            survey.unchecked.append(Unchecked(name, usage.unreadable))
        reason = usage.left_out or (None if name in unlisted or outline.shows(name) else HIDDEN)
        if reason is None:
            parents = parents_of(obj, outline.name_of)
            data = shared.name_full if (shared := obj.data) and shared.users > 1 else None
            survey.entries[name] = Entry(
                outline.collections[name], parents, settings.stand_in_of(obj), data, moves(obj)
            )
        elif has_geometry(obj):
            survey.left_out[reason] += 1
    return survey


def moves(obj: bpy.types.Object) -> bool:
    """Whether it or one of its parents is animated, or is a dynamic rigid body."""
    own: bpy.types.Object | None = obj
    while own:
        if (data := own.animation_data) and (data.action or data.nla_tracks or data.drivers):
            return True
        if (rigid := own.rigid_body) and rigid.type == "ACTIVE" and rigid.enabled and not rigid.kinematic:
            return True
        own = own.parent
    return False


def _with_colliders(names: Set[str] | None, usages: dict[str, Usage]) -> Set[str] | None:
    if names is None:
        return None
    return names | {name for name, usage in usages.items() if not names.isdisjoint(usage.replaces)}
