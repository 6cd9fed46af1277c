"""Acceptances, and marks of what must be fixed, in the .blend. Tokens stand for their objects' names."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import bpy

from ...core.level.findings import Finding
from ...core.triage.acceptance import Acceptance, acceptances_for
from ...core.triage.matching import Acceptances, MustFix
from . import identity
from .conversion import readable_settings
from .properties import mark_revised


class _Reading(NamedTuple):
    state: tuple[object, ...]  # Everything that the rest depends on.
    acceptances: Acceptances
    rows: list[int]  # Where each is stored, counting on from the acceptances through the marks.


_NOTHING = _Reading((), Acceptances(), [])
_last = _NOTHING  # Live mode asks on every step of a drag.


def acceptances_of(scene: bpy.types.Scene) -> Acceptances:
    """The scene's acceptances, under its objects' present names. Those of deleted objects are skipped."""
    return _read(scene).acceptances


def accept(scene: bpy.types.Scene, findings: Iterable[Finding], note: str = "") -> int:
    """Accept these findings as they stand. Returns how many were faults.

    An earlier acceptance of one is replaced, and hands on its note unless there is a new one.
    """
    return _store(scene, findings, note, "acceptances")


def mark_must_fix(scene: bpy.types.Scene, findings: Iterable[Finding], note: str = "") -> int:
    """As `accept`, but the findings stay open. A mark and an acceptance replace each other."""
    return _store(scene, findings, note, "must_fix")


def _store(scene: bpy.types.Scene, findings: Iterable[Finding], note: str, collection: str) -> int:
    faults = [finding for finding in findings if finding.is_fault]
    earlier = _withdraw(scene, faults)
    same = MustFix if collection == "must_fix" else Acceptance
    settings = readable_settings(scene)
    tokens = identity.identify({side.body.object for f in faults for side in (f.a, f.b) if side})
    for row, accepted in enumerate(acceptances_for(faults, "")):
        item = getattr(settings, collection).add()
        item.name = " \N{MULTIPLICATION SIGN} ".join(faults[row].labels)
        item.record = json.dumps(_renamed(accepted, tokens).to_data())
        if own_note := note or (row in earlier and type(earlier[row]) is same and earlier[row].note):
            item.note = own_note
    mark_revised(settings)
    return len(faults)


def unaccept(scene: bpy.types.Scene, findings: Sequence[Finding]) -> int:
    """Withdraw the acceptances and marks of these findings. Returns how many there were."""
    return len(_withdraw(scene, findings))


def clear_acceptances(scene: bpy.types.Scene) -> None:
    settings = readable_settings(scene)
    settings.acceptances.clear()
    mark_revised(settings)


def _withdraw(scene: bpy.types.Scene, findings: Sequence[Finding]) -> dict[int, Acceptance]:
    """Remove these findings' acceptances and marks, and return them by the findings' rows."""
    reading = _read(scene)
    numbers = {row: number for row, (number, _) in reading.acceptances.match(findings).items()}
    settings = readable_settings(scene)
    for number in sorted(numbers.values(), reverse=True):
        if isinstance(reading.acceptances[number], MustFix):
            settings.must_fix.remove(reading.rows[number] - len(settings.acceptances))
        else:
            settings.acceptances.remove(reading.rows[number])
    mark_revised(settings)
    return {row: reading.acceptances[number] for row, number in numbers.items()}


def _read(scene: bpy.types.Scene) -> _Reading:
    global _last
    settings = readable_settings(scene)
    counts = len(settings.acceptances), len(settings.must_fix)
    if not any(counts):
        return _NOTHING
    objects: Any = bpy.data.objects
    uids = [0] * len(objects)
    objects.foreach_get("session_uid", uids)
    state = scene.session_uid, settings.revision, counts, objects.keys(), uids
    if state != _last.state:
        stored = [
            kind.from_data(json.loads(item.record) | {"note": item.note})
            for kind, items in ((Acceptance, settings.acceptances), (MustFix, settings.must_fix))
            for item in items
        ]
        names = identity.current_names(party.object for each in stored for party in (each.a, each.b) if party)
        rows = [row for row, each in enumerate(stored) if all(p.object in names for p in (each.a, each.b) if p)]
        _last = _Reading(state, Acceptances(_renamed(stored[row], names) for row in rows), rows)
    return _last


def _renamed(accepted: Acceptance, names: Mapping[str, str]) -> Acceptance:
    a, b = accepted.a, accepted.b
    return replace(accepted, a=a._replace(object=names[a.object]), b=b._replace(object=names[b.object]) if b else None)
