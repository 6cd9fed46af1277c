"""Hiding the findings that rules call meant."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..base.messages import Message
from ..level.bodies import Body, Unchecked
from ..level.filters import NameIndex, enabled_rules, suggesting
from ..level.findings import Finding, Kind, Result
from ..level.options import Options
from ..level.rules import Effect, Rule, Selector

# A rule that allows 0.3 m must cover a prop that was typed in as sunk by 0.3 m, whatever float32 made of that.
_DEPTH_NOISE = 1e-4
# A depth excuses neither what is wholly buried or doubled, nor what a game would miss.
SINKING_KINDS = frozenset(kind for kind in Kind if kind.traits.sinking)
_SWEEP_KINDS = frozenset(kind for kind in Kind if kind.traits.swept)  # Only a sweep leaves pairs undecided.


def apply_rules(result: Result, options: Options, *, warn: bool = True) -> Result:
    """Take out and count the findings that rules hide. `warn` also reads every name, for patterns that match none."""
    if not options.rules and not options.sets:
        return result
    hidden = _hidden(result.findings, options)
    kept = [finding for finding in result.findings if finding not in hidden]
    unchecked = _not_ignored(result.unchecked, result.level.all_bodies, options)
    warnings = result.warnings
    if warn and not result.level.partial:  # Most rules are about other objects than the few that were selected.
        warnings = list(dict.fromkeys([*warnings, *_idle_patterns(result.level.all_bodies, options)]))
    count = result.hidden_by_rules + len(hidden) + len(result.unchecked) - len(unchecked)
    hidden = result.hidden | hidden
    return replace(result, findings=kept, unchecked=unchecked, warnings=warnings, hidden_by_rules=count, hidden=hidden)


def allowance_needed(finding: Finding) -> float:
    """The length of the `allow` rule that would just cover a finding; infinite if none can."""
    length = finding.value(key) if (key := finding.kind.traits.allowed) else None
    return np.inf if length is None else length


def _hidden(findings: Sequence[Finding], options: Options) -> dict[Finding, Rule]:
    """Each finding that is hidden, with the first rule that hides it."""
    hider = np.full(len(findings), -1)
    rules = enabled_rules(options, Effect.IGNORE, Effect.ALLOW)
    if not rules or not findings:
        return {}
    # A finding without a `b` has a nameless partner, which only `*` selects.
    nobody = Body("", findings[0].a.mesh)
    index = NameIndex([f.a.body for f in findings] + [f.b.body if f.b else nobody for f in findings])
    first = np.arange(len(findings))
    kinds = np.array([finding.kind.value for finding in findings])
    is_kind = {kind: kinds == kind.value for kind in Kind}
    depths = np.array(list(map(allowance_needed, findings)))
    z_fights = np.array([bool(finding.flicker) for finding in findings])
    for number, rule in enumerate(rules):
        covered = index.between(rule.a, rule.b, first, first + len(findings))
        if rule.kinds or rule.effect is Effect.ALLOW:
            covered &= np.any([is_kind[kind] for kind in rule.kinds or SINKING_KINDS], axis=0)
        if rule.effect is Effect.ALLOW:
            covered &= (depths <= rule.length + _DEPTH_NOISE) & (~z_fights | bool(rule.kinds))
        hider[covered & (hider < 0)] = number
    return {findings[row]: rules[number] for row, number in enumerate(hider.tolist()) if number >= 0}


def _not_ignored(unchecked: list[Unchecked], bodies: Sequence[Body], options: Options) -> list[Unchecked]:
    """An undecided pair does not matter where a rule would hide whatever was found between the two objects."""
    rules = [rule for rule in enabled_rules(options, Effect.IGNORE) if not rule.kinds or rule.kinds >= _SWEEP_KINDS]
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
    rules = [(number, rule) for number, rule in enumerate(options.rules, 1) if rule.enabled]
    users = [(Message("Rule {number}", number=number), (rule.a, rule.b)) for number, rule in rules]
    for user, selectors in [(Message("Set against set"), options.sets or ()), *users]:
        for selector in selectors:
            for pattern, similar in index.unmatched(selector):
                what = (
                    Message("collection with a checked object") if selector.by_collection else Message("checked object")
                )
                idle = Message('{user}: "{pattern}" matches no {what}', user=user, pattern=pattern, what=what)
                yield suggesting(idle, similar) if similar else idle
