"""What is known of a scene's objects before their geometry is read."""

from collections import Counter
from collections.abc import Container, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from ...core.level.options import Options, StandIn
from .. import settings
from .outline import Outline, has_geometry, parents_of
from .parts import HIDDEN, SCENERY, Part, assign_parts
from .scope import Scope


class Entry(NamedTuple):
    collections: tuple[str, ...]
    parents: tuple[str, ...]
    stand_in: StandIn | None  # The user's choice for this object.


@dataclass(eq=False)
class Survey:
    """Holds no reference to Blender's data, so it outlives an undo."""

    parts: dict[str, Part]
    chosen: Set[str] | None  # Those that the scope names, and their colliders.
    entries: dict[str, Entry] = field(default_factory=dict)  # Those that take part.
    left_out: Counter[str] = field(default_factory=Counter)


def survey_objects(outline: Outline, options: Options, scope: Scope, unlisted: Container[str]) -> Survey:
    """The objects named in `unlisted` take part though they are hidden."""
    parts = assign_parts(outline, options)
    survey = Survey(parts, _with_colliders(scope.objects, parts))
    for name, obj in outline.objects.items():
        if not (scope.against_scene or survey.chosen is None or name in survey.chosen):
            continue
        reason = parts.get(name, SCENERY).left_out or (None if name in unlisted or outline.shows(name) else HIDDEN)
        if reason is None:
            parents = parents_of(obj, outline.name_of)
            survey.entries[name] = Entry(outline.collections[name], parents, settings.stand_in_of(obj))
        elif has_geometry(obj):
            survey.left_out[reason] += 1
    return survey


def _with_colliders(names: Set[str] | None, parts: dict[str, Part]) -> Set[str] | None:
    if names is None:
        return None
    return names | {name for name, part in parts.items() if not names.isdisjoint(part.replaces)}
