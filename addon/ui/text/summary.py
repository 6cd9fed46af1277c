"""A result in a few sentences."""

import math
from collections.abc import Iterator

import bpy

from ....core.level.findings import Finding, Kind, Result
from . import wording
from .wording import tr


def verdict(result: Result) -> str:
    """Never calls a level clean while anything is unchecked, or when nothing was there to check."""
    faults = len(result.new_faults)
    if faults:
        found = tr("1 fault") if faults == 1 else tr("{count} faults", count=f"{faults:,}")
    elif result.unchecked:
        found = tr("None found")
    else:
        return tr("No faults") if result.level.bodies else tr("No meshes to check")
    return tr("{found}, {count} not checked", found=found, count=len(result.unchecked)) if result.unchecked else found


def coverage(result: Result) -> str:
    """What was checked."""
    count = f"{len(result.level.bodies):,}"
    if result.frames:
        return tr("Meshes checked: {count}, frames {frames}", count=count, frames=wording.frames(*result.frames))
    return tr("Meshes checked: {count}, frame {frame}", count=count, frame=wording.frame(result.level.frame))


def facts(finding: Finding, scene: bpy.types.Scene) -> Iterator[tuple[str, str]]:
    """A finding's figures, each with its name."""
    stretch = finding.stretch
    if stretch:
        yield tr("Frames"), wording.frames(stretch.start, stretch.end)
    if finding.depth and finding.kind is not Kind.TOUCHING:
        yield tr("Greatest Depth") if stretch else tr("Depth"), wording.length(finding.depth, scene)
    if finding.distance is not None:
        yield tr("Gap"), wording.length(finding.distance, scene)
    if finding.area:
        yield tr("Z-Fighting"), wording.area(finding.area, scene)
    if stretch:
        yield tr("Speed"), f"{wording.length(stretch.speed, scene)}/s"
    if stretch and stretch.safe_tick_rate:
        yield tr("Safe Tick Rate"), f"{math.ceil(stretch.safe_tick_rate):,} Hz"
    if finding.note:
        yield tr("Note"), finding.note
