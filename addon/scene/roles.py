"""What game engines make of an object's name: a collider, a lower LOD, or something never drawn."""

import re
from typing import NamedTuple

from ...core.level.options import Naming, StandIn

COPY_SUFFIX = re.compile(r"\.\d{3,}$")

NEVER_DRAWN = "never drawn"
LOWER_LOD = "lower LOD"


class Role(NamedTuple):
    stem: str = ""  # The name without its mark: for a collider, the name of its mesh.
    left_out: str | None = None  # Why it is neither scenery nor a collider.
    drawn: bool = False  # It is its own collider.
    shape: StandIn | None = None  # What the engine makes of the mesh.
    prefixed: bool = False  # Named in Unreal's way.


class RoleReader:
    """Marks match in any letter case, with `_` for `-`, and Blender's `.001` may follow them."""

    def __init__(self, naming: Naming) -> None:
        suffixed = "(.*){}"
        prefixed = "{}(.*)"
        kinds = (
            (naming.ignored_suffixes, suffixed, Role(left_out=NEVER_DRAWN)),
            (naming.hull_prefixes, prefixed, Role(shape=StandIn.HULL, prefixed=True)),
            (naming.box_prefixes, prefixed, Role(shape=StandIn.BOX, prefixed=True)),
            (naming.sphere_prefixes, prefixed, Role(shape=StandIn.SPHERE, prefixed=True)),
            (naming.capsule_prefixes, prefixed, Role(shape=StandIn.CAPSULE, prefixed=True)),
            (naming.hull_only_suffixes, suffixed, Role(shape=StandIn.HULL)),
            (naming.mesh_only_suffixes, suffixed, Role()),
            (naming.lod_suffixes, suffixed + r"0*[1-9]\d*", Role(left_out=LOWER_LOD)),
            (naming.hull_suffixes, suffixed, Role(drawn=True, shape=StandIn.HULL)),
            (naming.mesh_suffixes, suffixed, Role(drawn=True)),
        )
        self._roles = [(_compile(form, marks), role) for marks, form, role in kinds if marks]
        # Few names hold any mark, and a search that minds letter case is several times quicker.
        self._any_mark = _compile("{}", tuple(mark.lower() for marks, _, _ in kinds for mark in marks), re.NOFLAG)
        self._first_lod = _compile("{}0+$", naming.lod_suffixes)

    def role_of(self, name: str) -> Role | None:
        """What the name makes of an object, or None for plain scenery."""
        if self._any_mark.search(name.lower()):
            name = COPY_SUFFIX.sub("", name)
            for expression, role in self._roles:
                if match := expression.fullmatch(name):
                    return role._replace(stem=match[1])
        return None

    def aliases_of(self, name: str) -> set[str]:
        """The names, in lower case, by which a collider may call this mesh."""
        role = self.role_of(name)
        stem = role.stem if role else COPY_SUFFIX.sub("", name)
        return {name.lower(), stem.lower(), self._first_lod.sub("", stem).lower()}


def _compile(form: str, marks: tuple[str, ...], flags: int = re.IGNORECASE) -> re.Pattern[str]:
    choices = "|".join("[-_]".join(map(re.escape, mark.split("-"))) for mark in marks) or "(?!)"
    return re.compile(form.format(f"(?:{choices})"), flags | re.DOTALL)
