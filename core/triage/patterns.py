r"""Name patterns, and which bodies they select.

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

from ..base.arrays import Bools, Ints
from ..level.bodies import Body
from .model import Selector

# How tools number copies: Blender's `.001`, Unreal's `_2`, Godot's bare `2` and Unity's ` (2)`.
_COPY_NUMBER = r"(?:[ _-]?\d+| \(\d+\))?(?:\.\d+){0,3}"
_ASSET = re.compile(rf"(.+?){_COPY_NUMBER}", re.DOTALL)
_TOKEN = re.compile(r"\\.|.", re.DOTALL)
# No name holds a NUL, so it can part all names in one text that a pattern searches in one go.
_ANY = "[^\0]"
_HINT_NAMES = 2000  # Looking for a similar name takes some 20 microseconds for each.


@lru_cache(maxsize=1 << 16)
def asset_name(name: str) -> str:
    """A name without its copy number."""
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

    def unmatched(self, selector: Selector) -> Iterator[tuple[str, str | None]]:
        """Each alternative that selects nothing, with a similar name if there is one."""
        if selector.matches_all or selector.pattern in (index := self._index(selector)).numbers:
            return
        for part in alternatives(selector.pattern) or [selector.pattern]:
            if not index.numbers or not _compile(part).search(index.text):
                assets = {asset_name(name).lower(): name for name in list(islice(index.numbers, _HINT_NAMES))[::-1]}
                similar = difflib.get_close_matches(part.strip(".*").lower(), assets, n=1, cutoff=0.75)
                yield part, assets[similar[0]] if similar else None
