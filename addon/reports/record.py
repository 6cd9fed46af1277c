"""One file's result as plain JSON values: what workers send back, and what every report is made from."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, TypeAlias

from ...core.level.findings import Finding, Kind, Result, Side, Status, rank
from ...core.level.kinds import MEASURES, NAMES, REMEDIES, remedies_for
from ...core.level.rules import Rule
from ...core.triage.acceptance import acceptances_for
from ...core.triage.groups import Group, fold_groups, group_findings
from .figures import draw_figures

Record: TypeAlias = dict[str, Any]  # An entry of the JSON report's "files"; see report.schema.json.
EXTRAS = "figures", "standing", "acceptances"  # Keys that serve other outputs, and are no part of the JSON report.

CLEAN, FAULTS, ERROR, INCOMPLETE = 0, 1, 2, 3
_KEYS: tuple[str, ...] = (
    "frame",
    "reason",
    *(m.key for m in MEASURES),
    "point",
    "normal",
    "start",
    "end",
    "tick_before",
    "tick_after",
)
_KEYS += "deepest_frame", "closest_frame", *NAMES
_DIGITS = 9  # Significant ones: more than float32 geometry holds, without float64's noise.


def file_record(
    path: str, result: Result, *, figures: bool = False, baseline: bool = False, hidden: bool = False
) -> Record:
    """`figures` adds an HTML report's pictures, `baseline` what `write_baseline` needs, `hidden` what rules hide."""
    groups = group_findings(result.findings)
    group_of = {finding: number for number, group in enumerate(groups) for finding in group.findings}
    level = result.level
    record: Record = {
        "path": path,
        "error": None,
        "seconds": round(result.seconds, 4),
        "warnings": list(map(str, result.warnings)),
        "unchecked": [_present(asdict(entry)) for entry in result.unchecked],
        "checked": {
            "objects": len({body.object for body in level.bodies}),
            "bodies": len(level.bodies),
            "pairs": int(result.pairs),
            "frame": _plain(level.frame),
            "frames": _plain(result.frames),
        },
        "left_out": dict(sorted(level.left_out.items())),
        "hidden_by_rules": int(result.hidden_by_rules),
        **json.loads(json.dumps(result.summaries)),  # As plain texts.
        "groups": _groups(groups),
        "findings": [_finding(finding, group_of[finding]) for finding in result.findings],
    }
    if hidden:
        record["hidden"] = [_hidden(finding, rule) for finding, rule in result.hidden.items()]
    if figures:
        record["figures"] = draw_figures(level, groups, result if "walk" in result.summaries else None)
        # Its worst fault's tier and kind, by which the files are ordered.
        record["standing"] = [int(part) for worst in result.new_faults[:1] for part in rank(worst)[1:3]]
    if baseline:
        record["acceptances"] = [each.to_data() for each in acceptances_for([f for f in result.findings if f.is_fault])]
    return record


def error_record(path: str, message: str) -> Record:
    """For a file that could not be checked at all."""
    return {
        "path": path,
        "error": message or "unknown error",
        "seconds": 0.0,
        "warnings": [],
        "unchecked": [],
        "checked": None,
        "left_out": {},
        "hidden_by_rules": 0,
        "groups": [],
        "findings": [],
    }


def is_new_fault(entry: Record) -> bool:
    """For a finding or a group."""
    return bool(entry["status"] == Status.NEW and Kind(entry["kind"]).traits.fault)


def exit_status(records: Iterable[Record]) -> int:
    """The first that applies: 2 for an error, 1 for new faults, 3 for something unchecked, and else 0."""
    return min(map(status_of, records), key=(ERROR, FAULTS, INCOMPLETE, CLEAN).index, default=CLEAN)


def status_of(record: Record) -> int:
    if record["error"]:
        return ERROR
    if any(map(is_new_fault, record["groups"])):
        return FAULTS
    return INCOMPLETE if record["unchecked"] else CLEAN


def grouped(record: Record) -> list[tuple[Record, list[Record]]]:
    """Each group with its findings, worst first."""
    groups: list[tuple[Record, list[Record]]] = [(group, []) for group in record["groups"]]
    for finding in record["findings"]:
        groups[finding["group"]][1].append(finding)
    return groups


def _groups(groups: list[Group]) -> list[Record]:
    folds = {part: name for fold in fold_groups(groups) for name in fold.patterns[1:] for part in fold.parts}
    entries = []
    for group in groups:
        a, b = group.patterns
        entry = {"kind": group.kind.value, "status": group.status.value, "a": a, "b": b or None}
        entry |= _present({"must_fix": group.worst.must_fix or None})
        entry |= _present(remedies_for({key: each.value(key) for key in REMEDIES} for each in group.findings))
        entries.append(entry | {"count": len(group.findings)} | _present({"fold": folds.get(group)}))
    return entries


def _finding(finding: Finding, group: int) -> Record:
    values: Record = {"id": finding.id, "kind": finding.kind.value, "status": finding.status.value, "group": group}
    values |= {key: finding.value(key) for key in _KEYS}
    values |= {"must_fix": finding.must_fix or None, "note": finding.note or None}
    return _present(values) | {"a": _side(finding.a), "b": _side(finding.b)}


def _hidden(finding: Finding, rule: Rule) -> Record:
    entry = {key: value for key, value in _finding(finding, 0).items() if key not in ("status", "group")}
    return entry | {"rule": f"{rule} ({rule.note})" if rule.note else str(rule)}


def _side(side: Side | None) -> Record | None:
    return {"object": side.body.object, "instance": side.body.instance} if side else None


def _present(values: Record) -> Record:
    return {key: plain for key, value in values.items() if value is not None and (plain := _plain(value)) is not None}


def _plain(value: Any) -> Any:
    """A JSON value in place of NumPy's, or None for what is not finite."""
    if isinstance(value, str):
        return str(value)
    if value is None or isinstance(value, int):
        return value
    if getattr(value, "ndim", isinstance(value, tuple | list)):
        items = [_plain(item) for item in value]
        return None if None in items else items
    number = float(f"{value:.{_DIGITS}g}")
    return None if not math.isfinite(number) else int(number) if number.is_integer() else number
