"""Which faults of a baseline are gone. One that this check would not have found is never called fixed."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

from ..level.bodies import Body
from ..level.check import PAIRS
from ..level.findings import Kind, Result
from ..level.options import Options, Within
from ..level.verdict import Skipped
from .acceptance import Acceptance
from .matching import Acceptances

FIXED = "fixed"  # Its key among a result's summaries.


def fixed_since(
    baseline: Sequence[Acceptance], result: Result, options: Options, objects: Container[str]
) -> list[dict[str, Any]]:
    """The entries that no finding matches, as JSON values. `objects` names all of the scene's, checked or not."""
    if result.level.partial or options.sets:
        return []
    options = options.in_effect()
    findings = [f for f in (*result.findings, *result.hidden) if f.is_fault]
    matched = {number for number, _ in Acceptances(baseline).match(findings).values()}
    bodies = {body.object: body for body in result.level.all_bodies}
    doubtful = {name for entry in result.unchecked for name in (entry.object, entry.other)}
    moving = {frozenset((f.a.body.object, f.b.body.object)) for f in findings if f.stretch and f.b}
    # Among all checks, the mesh of a collider that was left behind is not listed as uncovered too.
    left_behind = {f.b.body.object for f in findings if f.kind is Kind.INVISIBLE_WALL and f.b and options.all}
    # What is said of a file or of a walk as a whole may be why something was not found.
    incomplete = any(entry.object not in bodies and entry.object not in objects for entry in result.unchecked)
    entries = []
    for number, old in enumerate(() if incomplete else baseline):
        names = frozenset(party.object for party in (old.a, old.b) if party)
        removed = sorted(name for name in names if name not in objects and name not in bodies)
        if number in matched or names & doubtful or (names in moving and not old.kind.traits.swept):
            continue
        if old.kind is Kind.UNCOVERED and old.a.object in left_behind:
            continue
        if names - bodies.keys() <= set(removed) and _looked_for(old, result, options, bodies):
            entry = {key: value for key, value in old.to_data().items() if key not in ("pose", "shape")}
            entries.append(entry | ({"removed": removed} if removed else {}))
    return entries


def _looked_for(old: Acceptance, result: Result, options: Options, bodies: Mapping[str, Body]) -> bool:
    """Whether these options would report the fault, had it stayed as it was."""
    distance = old.measures.get("distance", 0.0)
    ran = {name for name, outcome in result.outcomes.items() if not isinstance(outcome, Skipped)}
    match old.kind:
        case Kind.UNREACHABLE | Kind.FALL | Kind.TRAP | Kind.BLOCKED:
            return "walk" in ran
        case Kind.BAD_COLLIDER:
            return "bad colliders" in ran
        case Kind.UNCOVERED | Kind.INVISIBLE_WALL:
            return {"uncovered", "invisible walls"} <= ran and distance > options.fit
        case Kind.THIN:
            return "thin" in ran
        case Kind.CRACK | Kind.LIP:
            return "seams" in ran and distance <= (options.seams or -1.0)
        case Kind.FLOATING:
            return "floating" in ran
    if old.a == old.b:
        return "within" in ran and (options.within is Within.ALL or old.kind is Kind.Z_FIGHTING)
    a, b = old.a.object, (old.b or old.a).object
    related = any(one in bodies and other in bodies[one].parents for one, other in ((a, b), (b, a)))
    if not PAIRS.applies(options) or (related and not options.check_parents) or (a == b and not options.check_parts):
        return False
    if old.kind.traits.swept and not (result.frames and result.frames[0] <= old.start <= result.frames[1]):
        return False
    if old.kind is Kind.NEAR:
        return distance <= options.clearance
    return not 0 < old.measures.get("depth", 0.0) <= options.tolerance or old.kind is Kind.Z_FIGHTING
