"""A result in a few sentences."""

from collections.abc import Iterator, Sequence

import bpy

from ....core.level.coverage import NOT_COMPARED, WITHIN
from ....core.level.findings import Finding, Result
from ....core.level.kinds import NAMES, REMEDIES, all_measures, remedies_for
from ....core.level.options import SETTINGS
from . import wording
from .wording import tr


def verdict(result: Result) -> str:
    """Never calls a level clean while anything is unchecked, or when nothing was there to check."""
    faults = len(result.new_faults)
    if faults:
        found = tr("1 fault") if faults == 1 else tr("{count} faults", count=f"{faults:,}")
    elif result.unchecked:
        found = tr("None found")
    elif NOT_COMPARED in result.summaries and result.summaries[NOT_COMPARED]["object"]:
        return tr("Nothing compared")
    else:
        return tr("No faults") if result.level.bodies else tr("No meshes to check")
    return tr("{found}, {count} not checked", found=found, count=len(result.unchecked)) if result.unchecked else found


def way_inside(result: Result) -> str | None:
    """If the level is one object, the setting that looks inside it."""
    whole = result.summaries.get(NOT_COMPARED)
    if not whole or not whole["object"]:
        return None
    setting = SETTINGS["within" if whole["option"] == WITHIN else "check_parts"]
    return tr(
        "To look inside {name}, turn on {setting} in the settings", name=whole["object"], setting=tr(setting.label)
    )


def coverage(result: Result) -> str:
    """What was checked."""
    count = f"{len(result.level.bodies):,}"
    if result.frames:
        return tr("Meshes checked: {count}, frames {frames}", count=count, frames=wording.frames(*result.frames))
    return tr("Meshes checked: {count}, frame {frame}", count=count, frame=wording.frame(result.level.frame))


def reached(result: Result, scene: bpy.types.Scene) -> str:
    """How much of the floor a walk got to."""
    walk = result.summaries["walk"]
    area, rest = walk["reached_area"], walk["unreached_area"]
    text = wording.floor_area(area, scene)
    if not walk["whole_level"] or not area:
        return tr("{area} reached", area=text)
    return tr("{area} reached ({share})", area=text, share=f"{area / (area + rest):.0%}")


def facts(finding: Finding, scene: bpy.types.Scene, group: Sequence[Finding] = ()) -> Iterator[tuple[str, str]]:
    """A finding's figures, each with its name. What would do is given for its whole `group`."""
    remedies = remedies_for({key: each.value(key) for key in REMEDIES} for each in group if each.stretch)
    for key, name in finding.names.items():
        yield tr(NAMES[key][0]), name
    stretch = finding.stretch
    if stretch:
        yield tr("Frames"), wording.frames(stretch.start, stretch.end)
    if finding.closest_frame is not None:
        yield tr("Closest On"), tr("Frame {frame}", frame=wording.frame(finding.closest_frame))
    if finding.reason:
        yield tr("Reason"), tr(finding.kind.traits.reasons[finding.reason].label)
    for key, measure in all_measures(finding.kind, finding.reason).items():
        value = remedies.get(key, finding.value(key))
        if value is not None and value != measure.absent and (finding.is_fault or key != "depth"):
            yield tr(measure.title), wording.quantity(value, measure.unit, scene)
