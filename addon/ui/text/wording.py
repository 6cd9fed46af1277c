"""Findings in the user's language and the scene's units."""

import itertools
import math
from collections.abc import Iterable
from typing import TypeVar

import bpy
import numpy as np

from ....core.base.messages import Message
from ....core.level.findings import Finding, Kind
from ....core.level.kinds import all_measures
from ...settings.properties import TRANSLATION_CONTEXT

T = TypeVar("T")
CONTEXT = TRANSLATION_CONTEXT

# Who has chosen one of these thinks in it. With any other, a length gets the unit that suits its size.
FIXED_UNITS = {"CENTIMETERS": (0.01, " cm"), "MILLIMETERS": (0.001, " mm"), "INCHES": (0.0254, '"')}
FOOT = 0.3048
SIGNIFICANT_DIGITS = 3
MAX_NAMES = 3  # In one message.


def tr(message: str, /, **values: object) -> str:
    """Translate, then fill in, so that users' names are neither translated nor read as a template."""
    if isinstance(message, Message):
        values, message = message.values, message.template
    values = {key: translated_if_ours(value) for key, value in values.items()}
    return _translation(message).format(**values) if values else _translation(message)


def _translation(english: str) -> str:
    return bpy.app.translations.pgettext_iface(english, CONTEXT) or english  # type: ignore[func-returns-value]


def translated_if_ours(value: T) -> T | str:
    """A `Message` in the user's language. Anything else may be the user's own, and stays as it is."""
    return tr(value) if isinstance(value, Message) else value


def kind_name(kind: Kind) -> str:
    return tr(kind.traits.label)


def length(metres: float, scene: bpy.types.Scene) -> str:
    if scene.unit_settings.length_unit in FIXED_UNITS:
        unit, symbol = FIXED_UNITS[scene.unit_settings.length_unit]
        return np.format_float_positional(metres / unit, SIGNIFICANT_DIGITS, fractional=False, trim="-") + symbol
    return _in_system(metres, "LENGTH", scene)


def quantity(value: float, unit: str, scene: bpy.types.Scene) -> str:
    """A measure, given in this unit."""
    if unit in ("m", "m/s"):
        return length(value, scene) + unit[1:]
    if unit == "m2":
        return _area(value, scene)
    return f"{math.ceil(value):,} Hz" if unit == "Hz" else f"{value:.{SIGNIFICANT_DIGITS}g}\N{DEGREE SIGN}"


def floor_area(square_metres: float, scene: bpy.types.Scene) -> str:
    """In whole units. Blender would give a large floor in hectares."""
    if scene.unit_settings.system == "IMPERIAL":
        return f"{square_metres / FOOT**2:,.0f} sq ft"
    return f"{square_metres:,.0f} m\N{SUPERSCRIPT TWO}"


def _area(square_metres: float, scene: bpy.types.Scene) -> str:
    """In square metres wherever the reports use them. Blender would write 7854 cm² for a trap."""
    rounded = float(f"{square_metres:.{SIGNIFICANT_DIGITS}g}")
    if scene.unit_settings.system == "METRIC" and rounded >= 0.01:
        return f"{rounded:,.12g} m\N{SUPERSCRIPT TWO}"
    return _in_system(square_metres, "AREA", scene)


def _in_system(value: float, category: str, scene: bpy.types.Scene) -> str:
    system = scene.unit_settings.system
    # Unrounded, a depth a hair under 1 cm would read "10 mm".
    rounded = float(f"{value:.{SIGNIFICANT_DIGITS + 1}g}")
    if system == "NONE":
        return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:.{SIGNIFICANT_DIGITS}g}"
    return bpy.utils.units.to_string(system, category, rounded, precision=SIGNIFICANT_DIGITS)


def frame(time: float) -> str:
    return f"{time:.2f}".rstrip("0").rstrip(".")


def frames(start: float, end: float) -> str:
    first, last = frame(start), frame(end)
    return first if first == last else f"{first}\N{EN DASH}{last}"


def size(finding: Finding, scene: bpy.types.Scene) -> str:
    """The one figure that says how bad a finding is, if it has one."""
    measures, sized = all_measures(finding.kind, finding.reason), finding.size
    measure = measures.get(finding.kind.traits.headline or "") or (sized[0] if sized else None)
    value = finding.value(measure.key) if measure else None
    if measure and measure.key == "visible_area" and not value:
        return tr("Unseen")
    return quantity(value, measure.unit, scene) if measure and value else ""


def headline(finding: Finding, scene: bpy.types.Scene) -> str:
    traits, figure = finding.kind.traits, size(finding, scene)
    if traits.headline == "start":
        figure = tr("Frame {frame}", frame=frame(finding.frame))
    elif finding.needed is not None:
        figure = near_miss(finding, scene)
    name = traits.reasons[finding.reason].label if finding.reason else traits.label
    return " \N{MIDDLE DOT} ".join(filter(None, (tr(name), figure)))


def near_miss(finding: Finding, scene: bpy.types.Scene) -> str:
    """What the level has and what would do, as in "66 cm wide, needs 70"."""
    measures = all_measures(finding.kind, finding.reason)
    has, needs = (quantity(finding.value(key) or 0.0, measures[key].unit, scene) for key in ("measured", "needed"))
    if needs.partition(" ")[2] == has.partition(" ")[2]:
        needs = needs.partition(" ")[0]
    phrases = tr(measures["measured"].phrase).format(has), tr(measures["needed"].phrase).format(needs)
    return tr("{measured}, {needed}", measured=phrases[0], needed=phrases[1])


def some(names: Iterable[str], count: int) -> str:
    """The first few of so many names."""
    listed = ", ".join(itertools.islice(names, MAX_NAMES))
    return tr("{names} and {count} more", names=listed, count=count - MAX_NAMES) if count > MAX_NAMES else listed


def pair(first: str, second: str | None) -> str:
    return f"{first} \N{MULTIPLICATION SIGN} {second}" if second else first
