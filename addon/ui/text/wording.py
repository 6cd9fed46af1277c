"""Findings in the user's language and the scene's units."""

import itertools
from collections.abc import Iterable

import bpy
import numpy as np

from ....core.level.findings import Finding, Kind
from ...settings.properties import TRANSLATION_CONTEXT

CONTEXT = TRANSLATION_CONTEXT

KIND_NAMES = {
    Kind.TUNNELING: "Tunneling",
    Kind.DUPLICATE: "Duplicate",
    Kind.Z_FIGHTING: "Z-Fighting",
    Kind.CONTAINED: "Contained",
    Kind.COLLISION: "Collision",
    Kind.INTERSECTING: "Intersecting",
    Kind.FLOATING: "Floating",
    Kind.NEAR: "Near",
    Kind.TOUCHING: "Touching",
}
KIND_MEANINGS = {
    Kind.TUNNELING: "They overlap only between two ticks, so a game that tests snapshots misses it",
    Kind.DUPLICATE: "The same surface twice",
    Kind.Z_FIGHTING: "Faces that face the same way lie on each other, and flicker",
    Kind.CONTAINED: "One lies wholly inside the other",
    Kind.COLLISION: "They overlap while moving, on at least one tick",
    Kind.INTERSECTING: "One reaches into the other by more than the tolerance",
    Kind.FLOATING: "It touches nothing",
    Kind.NEAR: "The gap is smaller than the clearance",
    Kind.TOUCHING: "They come within the tolerance, which is no fault",
}
# Who has chosen one of these thinks in it. With any other, a length gets the unit that suits its size.
FIXED_UNITS = {"CENTIMETERS": (0.01, " cm"), "MILLIMETERS": (0.001, " mm"), "INCHES": (0.0254, '"')}
SIGNIFICANT_DIGITS = 3
MAX_NAMES = 3  # In one message.


def tr(message: str, /, **values: object) -> str:
    """Translate, then fill in, so that users' names are neither translated nor read as a template."""
    translated: str = bpy.app.translations.pgettext_iface(message, CONTEXT) or message  # type: ignore[func-returns-value]
    return translated.format(**values) if values else translated


def kind_name(kind: Kind) -> str:
    return tr(KIND_NAMES[kind])


def length(metres: float, scene: bpy.types.Scene) -> str:
    if scene.unit_settings.length_unit in FIXED_UNITS:
        unit, symbol = FIXED_UNITS[scene.unit_settings.length_unit]
        return np.format_float_positional(metres / unit, SIGNIFICANT_DIGITS, fractional=False, trim="-") + symbol
    return _quantity(metres, "LENGTH", scene)


def area(square_metres: float, scene: bpy.types.Scene) -> str:
    return _quantity(square_metres, "AREA", scene)


def _quantity(value: float, category: str, scene: bpy.types.Scene) -> str:
    system = scene.unit_settings.system
    # Unrounded, a depth a hair under 1 cm would read "10 mm".
    rounded = float(f"{value:.{SIGNIFICANT_DIGITS + 1}g}")
    if system == "NONE":
        return f"{rounded:.{SIGNIFICANT_DIGITS}g}"
    return bpy.utils.units.to_string(system, category, rounded, precision=SIGNIFICANT_DIGITS)


def frame(time: float) -> str:
    return f"{time:.2f}".rstrip("0").rstrip(".")


def frames(start: float, end: float) -> str:
    first, last = frame(start), frame(end)
    return first if first == last else f"{first}\N{EN DASH}{last}"


def size(finding: Finding, scene: bpy.types.Scene) -> str:
    """The one figure that says how bad a finding is, if it has one."""
    if finding.kind in (Kind.Z_FIGHTING, Kind.DUPLICATE):
        return area(finding.area, scene) if finding.area else ""
    metres = finding.depth if finding.distance is None else finding.distance
    return length(metres, scene) if metres else ""


def headline(finding: Finding, scene: bpy.types.Scene) -> str:
    figure = size(finding, scene)
    if finding.kind is Kind.TUNNELING:
        figure = tr("Frame {frame}", frame=frame(finding.frame))
    return " \N{MIDDLE DOT} ".join(filter(None, (kind_name(finding.kind), figure)))


def some(names: Iterable[str], count: int) -> str:
    """The first few of so many names."""
    listed = ", ".join(itertools.islice(names, MAX_NAMES))
    return tr("{names} and {count} more", names=listed, count=count - MAX_NAMES) if count > MAX_NAMES else listed


def pair(first: str, second: str | None) -> str:
    return f"{first} \N{MULTIPLICATION SIGN} {second}" if second else first
