"""What the options and rules say about pairs: which to check, how far apart to keep them, and what to hide."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..level.bodies import Body, Unchecked
from ..level.findings import Finding, Kind, Result
from ..level.options import Options
from .model import Effect, Rule, Selector
from .patterns import NameIndex

# A rule that allows 0.3 m must cover a prop that was typed in as sunk by 0.3 m, whatever float32 made of that.
_DEPTH_NOISE = 1e-4
# A depth excuses neither what is wholly buried or doubled, nor what a game would miss.
SINKING_KINDS = frozenset(kind for kind in Kind if kind.traits.sinking)
_SWEEP_KINDS = frozenset(kind for kind in Kind if kind.traits.swept)  # Only a sweep leaves pairs undecided.


def wanted_pairs(bodies: Sequence[Body], first: Ints, second: Ints, options: Options) -> Bools:
    """Which of the pairs `bodies[first]`, `bodies[second]` are to be checked at all."""
    bodies, first, second = _involved(bodies, first, second)
    numbers: dict[str, int] = {}
    objects = np.array([numbers.setdefault(body.object, len(numbers)) for body in bodies], dtype=np.int64)
    wanted: Bools = (objects[first] != objects[second]) | options.check_parts
    if any(body.collider_of for body in bodies):
        wanted &= ~_of_one_owner(bodies, first, second)
    if not options.check_parents:
        links = [
            own * len(numbers) + numbers[parent]
            for own, parents in {number: body.parents for number, body in zip(objects, bodies, strict=True)}.items()
            for parent in parents
            if parent in numbers
        ]
        for child, parent in (first, second), (second, first):
            wanted &= ~np.isin(objects[child] * len(numbers) + objects[parent], links)
    if options.sets:
        wanted &= _between(NameIndex(bodies), *options.sets, first, second)
    return wanted


def body_clearances(bodies: Sequence[Body], options: Options) -> Floats:
    """For each body, a margin such that no pair's clearance is above the greater of its two."""
    clearances = np.full(len(bodies), float(options.clearance))
    index = NameIndex(bodies)
    for rule in _rules(options, Effect.CLEARANCE):
        # Growing the smaller side is enough, and spares the broad phase a rule against `*`.
        chosen = min(index.select(rule.a), index.select(rule.b), key=np.count_nonzero)
        np.maximum(clearances, rule.length * chosen, out=clearances)
    return clearances


def pair_clearances(bodies: Sequence[Body], first: Ints, second: Ints, options: Options) -> Floats:
    """The gap within which each pair is `near`."""
    return np.maximum(required_clearances(bodies, first, second, options), options.clearance)


def required_clearances(bodies: Sequence[Body], first: Ints, second: Ints, options: Options) -> Floats:
    """The gap that rules require of each pair, or zero. A pair that touches breaks such a rule, and is `near`."""
    clearances = np.zeros(len(first))
    if rules := _rules(options, Effect.CLEARANCE):
        bodies, first, second = _involved(bodies, first, second)
        index = NameIndex(bodies)
        for rule in rules:
            np.maximum(clearances, rule.length * _between(index, rule.a, rule.b, first, second), out=clearances)
    return clearances


def apply_rules(result: Result, options: Options, *, warn: bool = True) -> Result:
    """Take out and count the findings that rules hide. `warn` also reads every name, for patterns that match none."""
    if not options.rules and not options.sets:
        return result
    hidden = _hidden(result.findings, options)
    kept = [finding for finding, gone in zip(result.findings, hidden.tolist(), strict=True) if not gone]
    unchecked = _not_ignored(result.unchecked, result.level.bodies, options)
    warnings = result.warnings
    if warn and not result.level.partial:  # Most rules are about other objects than the few that were selected.
        warnings = list(dict.fromkeys([*warnings, *_idle_patterns(result.level.bodies, options)]))
    count = result.hidden_by_rules + int(hidden.sum()) + len(result.unchecked) - len(unchecked)
    return replace(result, findings=kept, unchecked=unchecked, warnings=warnings, hidden_by_rules=count)


def allowance_needed(finding: Finding) -> float:
    """The length of the `allow` rule that would just cover a finding; infinite if none can."""
    length = finding.value(key) if (key := finding.kind.traits.allowed) else None
    return np.inf if length is None else length


def _rules(options: Options, *effects: Effect) -> list[Rule]:
    return [rule for rule in options.rules if rule.enabled and rule.effect in effects]


def _involved(bodies: Sequence[Body], first: Ints, second: Ints) -> tuple[list[Body], Ints, Ints]:
    """The same pairs over only the bodies in them, so that a few pairs in a large level cost little."""
    used = np.zeros(len(bodies), dtype=bool)
    used[first] = used[second] = True
    place = np.cumsum(used) - 1
    return [bodies[row] for row in np.flatnonzero(used).tolist()], place[first], place[second]


def _between(index: NameIndex, a: Selector, b: Selector, first: Ints, second: Ints) -> Bools:
    in_a, in_b = index.select(a), index.select(b)
    between: Bools = (in_a[first] & in_b[second]) | (in_a[second] & in_b[first])
    return between


def _of_one_owner(bodies: Sequence[Body], first: Ints, second: Ints) -> Bools:
    """Pairs of a collider and its own mesh, or of two colliders of one mesh."""

    def owner(body: Body) -> tuple[str | None, str | None]:
        # Each instancer has its own copy of an instanced mesh and its colliders.
        if body.instance is not None:
            return body.object, body.collider_of or body.source
        return None, body.collider_of or body.object

    numbers: dict[tuple[str | None, str | None], int] = {}
    owners = np.array([numbers.setdefault(owner(body), len(numbers)) for body in bodies])
    makers = np.array([numbers.get((None, body.object), -1) for body in bodies])
    collider = np.array([body.collider_of is not None for body in bodies])
    related = np.zeros(len(first), dtype=bool)
    for one, other in (first, second), (second, first):
        related |= collider[one] & ((owners[one] == owners[other]) | (owners[one] == makers[other]))
    return related


def _hidden(findings: Sequence[Finding], options: Options) -> Bools:
    hidden = np.zeros(len(findings), dtype=bool)
    rules = _rules(options, Effect.IGNORE, Effect.ALLOW)
    if not rules or not findings:
        return hidden
    # A finding without a `b` has a nameless partner, which only `*` selects.
    nobody = Body("", findings[0].a.mesh)
    index = NameIndex([f.a.body for f in findings] + [f.b.body if f.b else nobody for f in findings])
    first = np.arange(len(findings))
    kinds = np.array([finding.kind.value for finding in findings])
    is_kind = {kind: kinds == kind.value for kind in Kind}
    depths = np.array(list(map(allowance_needed, findings)))
    z_fights = np.array([bool(finding.flicker) for finding in findings])
    for rule in rules:
        covered = _between(index, rule.a, rule.b, first, first + len(findings))
        if rule.kinds or rule.effect is Effect.ALLOW:
            covered &= np.any([is_kind[kind] for kind in rule.kinds or SINKING_KINDS], axis=0)
        if rule.effect is Effect.ALLOW:
            covered &= (depths <= rule.length + _DEPTH_NOISE) & (~z_fights | bool(rule.kinds))
        hidden |= covered
    return hidden


def _not_ignored(unchecked: list[Unchecked], bodies: Sequence[Body], options: Options) -> list[Unchecked]:
    """An undecided pair does not matter where a rule would hide whatever was found between the two objects."""
    rules = [rule for rule in _rules(options, Effect.IGNORE) if not rule.kinds or rule.kinds >= _SWEEP_KINDS]
    names = {name for entry in unchecked if entry.other for name in (entry.object, entry.other)}
    if not rules or not names:
        return unchecked
    involved = [body for body in bodies if body.object in names]
    index, objects = NameIndex(involved), np.array([body.object for body in involved])

    def wholly_in(selector: Selector) -> set[str]:
        chosen = index.select(selector)
        return set(objects[chosen].tolist()) - set(objects[~chosen].tolist())

    sides = [(wholly_in(rule.a), wholly_in(rule.b)) for rule in rules]
    sides += [(b, a) for a, b in sides]
    return [entry for entry in unchecked if not any(entry.object in a and entry.other in b for a, b in sides)]


def _idle_patterns(bodies: Sequence[Body], options: Options) -> Iterator[str]:
    index = NameIndex(bodies)
    users = [(f"Rule {number}", (rule.a, rule.b)) for number, rule in enumerate(options.rules, 1) if rule.enabled]
    for user, selectors in [("Set against set", options.sets or ()), *users]:
        for selector in selectors:
            for pattern, similar in index.unmatched(selector):
                what = "collection with a checked object" if selector.by_collection else "checked object"
                yield f'{user}: "{pattern}" matches no {what}' + (f'; did you mean "{similar}"?' if similar else "")
