"""Several checks as one result: joining them, naming each fault once, and saying what was and was not looked at."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from .coverage import NOT_COMPARED
from .findings import Finding, Kind, Outcome, Result, rank

VERDICT = "verdict"  # Its key among a result's summaries.
WALK, SWEEP = "walk", "sweep"  # The checks that take too long to follow each change.
FINE, FAULTS, NOT_LOOKED_AT = "fine", "faults", "not_looked_at"

NO_COLLIDERS = "the level has no colliders"
NO_MESHES = "fewer than two meshes are shown"
NO_PROJECTILE = "no projectile is given"
ONE_FRAME = "one frame was asked for"
ONE_OBJECT = "most of the level is one object"
ONLY_A_PART = "only a part of the level is checked"
PARTLY = "some of it could not be checked"
STILL = "nothing moves"
STOPPED = "it was stopped"
TURNED_OFF = "it is turned off"

_ALIKE = 3  # Two distances within this factor may measure the same offset.


@dataclass(eq=False, kw_only=True)
class Skipped(Outcome):
    """Of a check that does not apply to the level, or is past its limit."""

    why: str


@dataclass(eq=False, kw_only=True)
class Swept(Outcome):
    moved: frozenset[str]  # The labels of the bodies that moved.


class Topic(NamedTuple):
    """One line of a verdict."""

    name: str
    title: str
    checks: tuple[str, ...]
    flag: str  # What asks for it.
    remedy: str = ""  # What lets it run, where asking is not enough.


TOPICS = (
    Topic("pairs", "Clipping and doubles", ("pairs",), ""),
    Topic("within", "Flicker within meshes", ("within",), "--within flicker"),
    Topic("seams", "Cracks and lips", ("seams",), "--seams 0.05"),
    Topic("floating", "Floating props", ("floating",), "--floating"),
    Topic(
        "colliders",
        "Colliders",
        ("invisible walls", "uncovered", "bad colliders"),
        "--audit-colliders",
        "Create Colliders in Blender",
    ),
    Topic(WALK, "Getting around", (WALK,), "--walk", "--start X,Y,Z"),
    Topic(SWEEP, "Animation", (SWEEP,), "--sweep", "--frames A:B or --action NAME"),
    Topic("projectile", "Projectiles", ("thin",), "--projectile SPEED:DIAMETER"),
)


def joined(result: Result, parts: Mapping[str, Result]) -> Result:
    """A result with that of a walk, of a sweep or of both. Of a sweep, it takes what involves something that moves."""
    for name, other in parts.items():
        outcome, own, added = other.outcomes[name], result.findings, [f for f in other.findings if f.check == name]
        if isinstance(outcome, Swept) and other.frames:
            added = [replace(f, check=name) for f in other.findings if f.check == "pairs" and _moves(f, outcome)]
            if other.frames[0] <= result.level.frame <= other.frames[1]:
                own = [f for f in own if f.check not in ("pairs", "floating") or not _moves(f, outcome)]
            result = replace(result, frames=other.frames)
            outcome = replace(outcome, unchecked=list(set(other.unchecked) - set(result.unchecked)))
        result = replace(
            result,
            findings=sorted(own + added, key=rank),
            unchecked=list(dict.fromkeys(result.unchecked + other.unchecked)),
            warnings=list(dict.fromkeys(result.warnings + other.warnings)),
            summaries=result.summaries | outcome.summaries,
            layers=result.layers | outcome.layers,
            outcomes=result.outcomes | {name: outcome},
            seconds=result.seconds + other.seconds,
        )
    return result


def _moves(finding: Finding, swept: Swept) -> bool:
    labels = [finding.a.body.label] if finding.kind.traits.single else finding.labels
    return finding.stretch is not None or not swept.moved.isdisjoint(labels)


def with_verdict(result: Result) -> Result:
    """For a result of all checks, after rules and acceptances."""
    result = replace(result, findings=_named_once(result.findings))
    faults = Counter(finding.check for finding in result.new_faults)
    lines = [_line(topic, result, sum(faults[name] for name in topic.checks)) for topic in TOPICS]
    return replace(result, summaries=result.summaries | {VERDICT: lines})


def _named_once(findings: list[Finding]) -> list[Finding]:
    """A collider that was left behind is an invisible wall, and its mesh is uncovered by as much: keep the first."""
    offsets = {f.b.body.label: f.distance for f in findings if f.kind is Kind.INVISIBLE_WALL and f.b and f.distance}

    def repeats(finding: Finding) -> bool:
        offset = offsets.get(finding.a.body.label) if finding.kind is Kind.UNCOVERED else None
        return offset is not None and not finding.must_fix and 1 / _ALIKE < (finding.distance or 0) / offset < _ALIKE

    return [finding for finding in findings if not repeats(finding)]


def _line(topic: Topic, result: Result, faults: int) -> dict[str, Any]:
    line = {"check": topic.name, "title": topic.title, "state": FAULTS if faults else FINE, "faults": faults}
    outcomes = [result.outcomes[name] for name in topic.checks if name in result.outcomes]
    skipped = next((outcome for outcome in outcomes if isinstance(outcome, Skipped)), None)
    if skipped:
        why, how = skipped.why, topic.flag if skipped.why == ONE_FRAME else topic.remedy
    elif not outcomes:
        why, how = NO_PROJECTILE if topic.name == "projectile" else TURNED_OFF, topic.flag
    elif topic.name == "pairs" and (whole := result.summaries.get(NOT_COMPARED)):
        why, how = ONE_OBJECT if whole["object"] else NO_MESHES, whole["option"] or ""
    elif topic.name in ("floating", SWEEP) and len(result.level.bodies) < 2 and not faults:
        why, how = NO_MESHES, ""
    elif any(not set(outcome.unchecked).isdisjoint(result.unchecked) for outcome in outcomes):  # Rules hide some.
        why, how = PARTLY, ""
    else:
        return line
    return line | {"state": FAULTS if faults else NOT_LOOKED_AT, "why": why, "how": how}
