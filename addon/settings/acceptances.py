"""Acceptances in the .blend. Each is stored with its objects' tokens in place of their names."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import bpy

from ...core.level.findings import Finding
from ...core.triage.acceptance import Acceptance, acceptances_for
from ...core.triage.matching import Acceptances
from . import identity
from .conversion import readable_settings
from .properties import mark_revised


class _Reading(NamedTuple):
    state: tuple[object, ...]  # Everything that the rest depends on.
    acceptances: Acceptances
    rows: list[int]  # Where each is stored.


_NOTHING = _Reading((), Acceptances(), [])
_last = _NOTHING  # Live mode asks on every step of a drag.


def acceptances_of(scene: bpy.types.Scene) -> Acceptances:
    """The scene's acceptances, under its objects' present names. Those of deleted objects are skipped."""
    return _read(scene).acceptances


def accept(scene: bpy.types.Scene, findings: Iterable[Finding], note: str = "") -> int:
    """Accept these findings as they stand. Returns how many were faults.

    An earlier acceptance of one is replaced, and hands on its note unless there is a new one.
    """
    faults = [finding for finding in findings if finding.is_fault]
    earlier_notes = _withdraw(scene, faults)
    settings = readable_settings(scene)
    tokens = identity.identify({side.body.object for f in faults for side in (f.a, f.b) if side})
    for row, accepted in enumerate(acceptances_for(faults, "")):
        item = settings.acceptances.add()
        item.name = " \N{MULTIPLICATION SIGN} ".join(faults[row].labels)
        item.record = json.dumps(_renamed(accepted, tokens).to_data())
        if own_note := note or earlier_notes.get(row):
            item.note = own_note
    mark_revised(settings)
    return len(faults)


def unaccept(scene: bpy.types.Scene, findings: Sequence[Finding]) -> int:
    """Withdraw the acceptances of these findings. Returns how many there were."""
    return len(_withdraw(scene, findings))


def clear_acceptances(scene: bpy.types.Scene) -> None:
    settings = readable_settings(scene)
    settings.acceptances.clear()
    mark_revised(settings)


def _withdraw(scene: bpy.types.Scene, findings: Sequence[Finding]) -> dict[int, str]:
    """Remove these findings' acceptances, and return their notes by the findings' rows."""
    reading = _read(scene)
    numbers = {row: number for row, (number, _) in reading.acceptances.match(findings).items()}
    settings = readable_settings(scene)
    for number in sorted(numbers.values(), reverse=True):
        settings.acceptances.remove(reading.rows[number])
    mark_revised(settings)
    return {row: reading.acceptances[number].note for row, number in numbers.items()}


def _read(scene: bpy.types.Scene) -> _Reading:
    global _last
    settings = readable_settings(scene)
    if not settings.acceptances:
        return _NOTHING
    objects: Any = bpy.data.objects
    uids = [0] * len(objects)
    objects.foreach_get("session_uid", uids)
    state = scene.session_uid, settings.revision, len(settings.acceptances), objects.keys(), uids
    if state != _last.state:
        stored = [Acceptance.from_data(json.loads(item.record) | {"note": item.note}) for item in settings.acceptances]
        names = identity.current_names(party.object for each in stored for party in (each.a, each.b) if party)
        rows = [row for row, each in enumerate(stored) if all(p.object in names for p in (each.a, each.b) if p)]
        _last = _Reading(state, Acceptances(_renamed(stored[row], names) for row in rows), rows)
    return _last


def _renamed(accepted: Acceptance, names: Mapping[str, str]) -> Acceptance:
    a, b = accepted.a, accepted.b
    return replace(accepted, a=a._replace(object=names[a.object]), b=b._replace(object=names[b.object]) if b else None)
