r"""Which bodies a name pattern selects, and from that which pairs are checked and how far apart they must keep.

`*` is any text, `?` any one character, and commas part alternatives. A final `.*` also stands for no suffix at all, or
for any copy number, so that `Tree.*` means the asset. `\` makes the next character plain.
"""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain, islice, repeat
from operator import attrgetter

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.messages import Message
from .bodies import Body
from .options import Options
from .rules import Effect, Rule, Selector

COPY_SUFFIX = re.compile(r"\.\d{3,}$")  # What Blender adds to a name that is taken.
# How tools number copies: Blender's `.001`, Unreal's `_2`, Godot's bare `2` and Unity's ` (2)`.
_COPY_NUMBER = r"(?:[ _-]?\d+| \(\d+\))?(?:\.\d+){0,3}"
# Exporters add a material or a part's number after the copy number, as in `Box.044_0` and `Box.044_Wood_0`.
_ASSET = re.compile(rf"(.+?){_COPY_NUMBER}(?:\.\d{{3}}[ _-].*|\.\d[\d ._-]*)?", re.DOTALL)
_TOKEN = re.compile(r"\\.|.", re.DOTALL)
# No name holds a NUL, so it can part all names in one text that a pattern searches in one go.
_ANY = "[^\0]"
_HINT_NAMES = 2000  # Looking for a similar name takes some 20 microseconds for each.


@lru_cache(maxsize=1 << 16)
def asset_name(name: str) -> str:
    """A name without its copy number, and whatever an exporter put after that."""
    match = _ASSET.fullmatch(name)
    return match[1] if match else name


def escape(name: str) -> str:
    """The pattern that matches just this name."""
    return re.sub(r"[\\*?,]|^\s|\s$", r"\\\g<0>", name)


def alternatives(pattern: str) -> list[str]:
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(pattern):
        if token == ",":
            parts.append([])
        elif parts[-1] or not token.isspace():
            parts[-1].append(token)
    for tokens in parts:
        while tokens and tokens[-1].isspace():
            tokens.pop()
    return ["".join(tokens) for tokens in parts if tokens]


@lru_cache(maxsize=4096)
def _compile(alternative: str) -> re.Pattern[str]:
    tokens, ending = _TOKEN.findall(alternative), ""
    if tokens[-2:] == [".", "*"]:
        tokens, ending = tokens[:-2], rf"{_COPY_NUMBER}(?:\.{_ANY}*)?"
    runs = [""]
    for token in tokens:
        if token == "*":
            runs.append("")
        else:
            runs[-1] += _ANY if token == "?" else re.escape(token[-1])
    # Atomic groups keep a pattern with many stars from backtracking without end.
    middle = "".join(f"(?>{_ANY}*?{run})" for run in runs[1:-1])
    last = f"{_ANY}*{runs[-1]}" if len(runs) > 1 else ""
    return re.compile(f"\0({runs[0]}{middle}{last}{ending})(?=\0)")


def matching(pattern: str, names: Iterable[str]) -> set[str]:
    """Those of these names that a pattern matches."""
    text = "\0" + "\0".join(names) + "\0"
    return {name for part in alternatives(pattern) for name in _compile(part).findall(text)}


class _Index:
    """Which bodies go by each name. Body `rows[i]` goes by `names[i]`."""

    def __init__(self, names: list[str | None], rows: Ints) -> None:
        self.numbers = {name: number for number, name in enumerate(filter(None, dict.fromkeys(names)))}
        self.text = "\0" + "\0".join(self.numbers) + "\0"
        self._numbers = np.fromiter(map(self.numbers.get, names, repeat(-1)), np.intp, len(names))  # type: ignore[arg-type]
        self._rows = rows

    def rows_of(self, names: Iterable[str]) -> Ints:
        wanted = np.zeros(len(self.numbers) + 1, dtype=bool)  # The last is for no name.
        wanted[[self.numbers[name] for name in names if name in self.numbers]] = True
        return self._rows[wanted[self._numbers]]


class NameIndex:
    """Answers selectors over a list of bodies. A body goes by its object's name, its source's and its owner's."""

    def __init__(self, bodies: Sequence[Body]) -> None:
        self._bodies = bodies
        self._selected: dict[Selector, Bools] = {}

    @cached_property
    def _names(self) -> _Index:
        names = list(chain.from_iterable(map(attrgetter("object", "source", "collider_of"), self._bodies)))
        return _Index(names, np.arange(len(names)) // 3)

    @cached_property
    def _collections(self) -> _Index:
        lists = [body.collections for body in self._bodies]
        counts = np.fromiter(map(len, lists), np.intp, len(lists))
        return _Index(list(chain.from_iterable(lists)), np.repeat(np.arange(len(lists)), counts))

    def _index(self, selector: Selector) -> _Index:
        return self._collections if selector.by_collection else self._names

    def select(self, selector: Selector) -> Bools:
        if selector not in self._selected:
            chosen = np.full(len(self._bodies), selector.matches_all)
            if not selector.matches_all:
                index = self._index(selector)
                found = [_compile(part).findall(index.text) for part in alternatives(selector.pattern)]
                chosen[index.rows_of(chain([selector.pattern], *found))] = True
            self._selected[selector] = chosen
        return self._selected[selector]

    def between(self, a: Selector, b: Selector, first: Ints, second: Ints) -> Bools:
        """Which pairs have one body from each, in either order."""
        in_a, in_b = self.select(a), self.select(b)
        between: Bools = (in_a[first] & in_b[second]) | (in_a[second] & in_b[first])
        return between

    def unmatched(self, selector: Selector) -> Iterator[tuple[str, str | None]]:
        """Each alternative that selects nothing, with a similar name if there is one."""
        if selector.matches_all or selector.pattern in (index := self._index(selector)).numbers:
            return
        for part in alternatives(selector.pattern) or [selector.pattern]:
            if not index.numbers or not _compile(part).search(index.text):
                assets = {asset_name(name).lower(): name for name in list(islice(index.numbers, _HINT_NAMES))[::-1]}
                similar = difflib.get_close_matches(part.strip(".*").lower(), assets, n=1, cutoff=0.75)
                yield part, assets[similar[0]] if similar else None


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
        wanted &= NameIndex(bodies).between(*options.sets, first, second)
    return wanted


def body_clearances(bodies: Sequence[Body], options: Options) -> Floats:
    """For each body, a margin such that no pair's clearance is above the greater of its two."""
    clearances = np.full(len(bodies), float(options.clearance))
    index = NameIndex(bodies)
    for rule in enabled_rules(options, Effect.CLEARANCE):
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
    if rules := enabled_rules(options, Effect.CLEARANCE):
        bodies, first, second = _involved(bodies, first, second)
        index = NameIndex(bodies)
        for rule in rules:
            np.maximum(clearances, rule.length * index.between(rule.a, rule.b, first, second), out=clearances)
    return clearances


def enabled_rules(options: Options, *effects: Effect) -> list[Rule]:
    return [rule for rule in options.rules if rule.enabled and rule.effect in effects]


def _involved(bodies: Sequence[Body], first: Ints, second: Ints) -> tuple[list[Body], Ints, Ints]:
    """The same pairs over only the bodies in them, so that a few pairs in a large level cost little."""
    used = np.zeros(len(bodies), dtype=bool)
    used[first] = used[second] = True
    place = np.cumsum(used) - 1
    return [bodies[row] for row in np.flatnonzero(used).tolist()], place[first], place[second]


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


def suggesting(complaint: str, name: str) -> Message:
    """A complaint that a pattern matches nothing, with the name that may have been meant."""
    return Message('{complaint}; did you mean "{name}"?', complaint=complaint, name=name)
