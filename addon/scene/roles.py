"""What game engines make of an object's name: a collider, a lower LOD, or something never drawn."""

import re
from typing import NamedTuple

from ...core.level.filters import COPY_SUFFIX
from ...core.level.options import Naming, StandIn

NEVER_DRAWN = "never drawn"
LOWER_LOD = "lower LOD"

_SUFFIX = r"(?P<stem>.*)(?P<mark>{})(?P<number>[\d\s_.]*)"  # Godot drops these last characters before it looks.
_ANYWHERE = r"(?P<stem>.*?)\$(?P<mark>{})(?P<number>.*)"
_PREFIX = r"(?P<mark>{})(?P<stem>.*)"


class Role(NamedTuple):
    stem: str = ""  # The name without its mark: for a collider, the name of its mesh.
    left_out: str | None = None  # Why it is neither scenery nor a collider.
    drawn: bool = False  # It is its own collider.
    shape: StandIn | None = None  # What the engine makes of the mesh.
    prefixed: bool = False  # Named in Unreal's way.
    mark: str = ""  # In lower case and without its separator, such as "colonly".
    number: str = ""  # What follows a suffix.

    @property
    def drops_children(self) -> bool:
        return self.mark == "noimp"


class RoleReader:
    """Marks match in any letter case, with `_` for `-`, and a number may follow them."""

    def __init__(self, naming: Naming) -> None:
        # In the order in which Godot tries its hints: "$colonly" also holds "$col".
        kinds = (
            (naming.ignored_suffixes, Role(left_out=NEVER_DRAWN)),
            (naming.hull_prefixes, Role(shape=StandIn.HULL, prefixed=True)),
            (naming.box_prefixes, Role(shape=StandIn.BOX, prefixed=True)),
            (naming.sphere_prefixes, Role(shape=StandIn.SPHERE, prefixed=True)),
            (naming.capsule_prefixes, Role(shape=StandIn.CAPSULE, prefixed=True)),
            (naming.mesh_prefixes, Role(prefixed=True)),
            (naming.hull_only_suffixes, Role(shape=StandIn.HULL)),
            (naming.mesh_only_suffixes + naming.collider_suffixes, Role()),
            (naming.hull_suffixes, Role(drawn=True, shape=StandIn.HULL)),
            (naming.mesh_suffixes, Role(drawn=True)),
        )
        self._roles = []
        for marks, role in kinds:
            self._roles.append((_compile(_PREFIX if role.prefixed else _SUFFIX, marks), role))
            if not role.prefixed and (hints := _hints(marks)):
                self._roles.append((_compile(_ANYWHERE, hints), role))
        # Few names hold any mark, and a search that minds letter case is several times quicker.
        every = (*naming.lod_suffixes, *(mark for marks, _ in kinds for mark in marks))
        self._any_mark = _compile("{}", tuple(mark.lower().lstrip("-") or mark for mark in every), re.NOFLAG)
        self._lod = _compile(r"(.*){}(\d+)$", naming.lod_suffixes)

    def has_mark(self, name: str) -> bool:
        """A quick test that is False for most names that mean nothing to an engine, and for no others."""
        return bool(self._any_mark.search(name.lower()))

    def role_of(self, name: str) -> Role | None:
        """What the name makes of an object, or None for scenery."""
        if self.has_mark(name):
            name = COPY_SUFFIX.sub("", name)
            for expression, role in self._roles:
                if match := expression.fullmatch(name):
                    return role._replace(**match.groupdict() | {"mark": match["mark"].lower().strip("-_")})  # type: ignore[arg-type]
        return None

    def role_of_data(self, name: str) -> Role | None:
        """What the name of its mesh data makes of an object. Godot reads only `col` and `convcol` there."""
        role = self.role_of(name)
        return role if role and role.drawn and role.mark != "rigid" else None

    def lod_of(self, name: str) -> tuple[str, int]:
        """The name that all levels of detail of a mesh share, in lower case, and this one's level."""
        stem = COPY_SUFFIX.sub("", name).lower()
        if not self.has_mark(stem):
            return stem, 0
        level = self._lod.fullmatch(stem)
        stem = level[1] if level else stem
        if role := self.role_of(stem):
            stem = self._lod.sub(r"\1", role.stem)
        return stem, int(level[2]) if level else 0

    def aliases_of(self, name: str) -> set[str]:
        """The names, in lower case, by which a collider may call this mesh."""
        role = self.role_of(name)
        stem = role.stem if role else COPY_SUFFIX.sub("", name)
        return {name.lower(), stem.lower(), self.lod_of(stem)[0]}


def _hints(marks: tuple[str, ...]) -> tuple[str, ...]:
    """The marks that are written in Godot's way, without their dash."""
    return tuple(mark[1:] for mark in marks if mark.startswith("-") and mark[1:])


def _compile(form: str, marks: tuple[str, ...], flags: int = re.IGNORECASE) -> re.Pattern[str]:
    choices = "|".join("[-_]".join(map(re.escape, mark.split("-"))) for mark in marks) or "(?!)"
    return re.compile(form.format(f"(?:{choices})"), flags | re.DOTALL)
