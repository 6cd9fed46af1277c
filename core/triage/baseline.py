"""Acceptances in a file of their own, for levels that cannot be written to."""

import itertools
import json
import math
import operator
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..level.errors import CheckError
from ..level.findings import Kind
from .acceptance import STORED, Acceptance
from .files import FilePath, TypedTable, read_text, write_text

BASELINE_VERSION = 1
_NOISE = 5e-5  # A few steps of the last stored digit.
_TEXTS = "a", "a_instance", "b", "b_instance", "reason", "clip", "note", "shape"


class Baseline:
    """The accepted findings of several levels, each under its path as seen from the baseline's own folder."""

    def __init__(self, path: FilePath, files: Mapping[str, Iterable[Acceptance]] | None = None) -> None:
        self.path = Path(os.path.realpath(path))
        self.files = {_portable(name): list(accepted) for name, accepted in (files or {}).items()}

    @classmethod
    def read(cls, path: FilePath) -> "Baseline":
        """Any mistake raises a `CheckError` that names the file and the key."""
        if not (text := read_text(path)).strip():
            raise CheckError(f"{path}: the baseline is empty; make one with --write-baseline")
        try:
            table = TypedTable(json.loads(text), str(path))
        except (json.JSONDecodeError, RecursionError) as error:
            raise CheckError(f"{path}: not a baseline, which is JSON: {error}") from None
        table.require_version(BASELINE_VERSION)
        files: dict[str, list[Acceptance]] = {}
        for level in table.only(["version", "files"]).tables("files", "file"):
            if "findings" in level:
                table.fail("this is a report, not a baseline; make one with --write-baseline")
            accepted = level.only(["path", "accepted"]).tables("accepted", "finding")
            files.setdefault(_portable(level.text("path")), []).extend(map(_read_acceptance, accepted))
        return cls(path, files)

    @classmethod
    def to_update(cls, path: FilePath) -> "Baseline":
        """The baseline at this path, or a new one. Any other file there is refused rather than lost."""
        return cls.read(path) if Path(path).is_file() and Path(path).stat().st_size else cls(path)

    def for_levels(self, levels: Sequence[FilePath]) -> list[list[Acceptance]]:
        """Each level's acceptances: those under its path.

        Failing that, the level is in another checkout than the baseline, or was moved. It then gets those of the one
        path that ends most like its own, unless that path is another of these levels.
        """
        names = [self._name(level) for level in levels]
        spare = defaultdict(list)
        for name in self.files.keys() - set(names):
            spare[_parts(name)[-1]].append(name)
        return [
            self.files.get(name if name in self.files else _most_alike(os.path.realpath(level), spare), [])
            for name, level in zip(names, levels, strict=True)
        ]

    def acceptances_for(self, level: FilePath) -> list[Acceptance]:
        return self.for_levels([level])[0]

    def update(self, level: FilePath, acceptances: Sequence[Acceptance]) -> None:
        """Replace a level's entries. Their notes stay, and so do their figures where only noise has changed them."""
        earlier = defaultdict(list)
        for old in self.files.get(self._name(level), ()):
            earlier[old.kind.family, old.a, old.b, old.clip].append(old)
        self.files[self._name(level)] = [
            _renewed(new, earlier[new.kind.family, new.a, new.b, new.clip]) for new in acceptances
        ]

    def write(self) -> None:
        """One line for each finding, in a fixed order, so that a diff shows just what changed."""
        levels = []
        for name, acceptances in sorted(self.files.items()):
            lines = [f"\n    {_line(accepted.to_data())}" for accepted in sorted(acceptances, key=_order)]
            levels.append(f'\n  {{"path": {_line(name)}, "accepted": [{",".join(lines)}\n  ]}}')
        write_text(self.path, f'{{"version": {BASELINE_VERSION}, "files": [{",".join(levels)}\n]}}\n')

    def _name(self, level: FilePath) -> str:
        try:
            return _portable(os.path.relpath(os.path.realpath(level), self.path.parent))
        except ValueError:  # On Windows, another drive.
            return _portable(os.path.realpath(level))


def _renewed(new: Acceptance, earlier: list[Acceptance]) -> Acceptance:
    def figures(accepted: Acceptance) -> list[float]:
        return [*accepted.pose, *(accepted.measures.get(name, 0.0) for name in STORED)]

    if not earlier:
        return new
    old = min(earlier, key=lambda old: (abs(old.start - new.start), math.dist(old.pose, new.pose)))
    same = (old.kind, old.reason, old.shape) == (new.kind, new.reason, new.shape)
    return replace(old if same and math.dist(figures(old), figures(new)) <= _NOISE else new, note=new.note or old.note)


def _portable(path: str) -> str:
    return unicodedata.normalize("NFC", path).replace("\\", "/").removeprefix("./")


def _parts(path: str) -> list[str]:
    return _portable(path).casefold().split("/")


def _most_alike(path: str, by_file_name: Mapping[str, list[str]]) -> str:
    """The name that shares the most folders with the end of the path, or "" where two share as many."""
    own = _parts(path)[::-1]
    shared = {
        name: sum(itertools.takewhile(bool, map(operator.eq, own, _parts(name)[::-1])))
        for name in by_file_name.get(own[0], ())
    }
    best = sorted(shared, key=shared.__getitem__, reverse=True)[:2]
    return best[0] if len(best) == 1 or (best and shared[best[0]] > shared[best[1]]) else ""


def _line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _order(accepted: Acceptance) -> tuple[Any, ...]:
    objects = sorted(party.object for party in (accepted.a, accepted.b) if party)
    return objects, accepted.clip or "", accepted.start, accepted.pose, accepted.kind


def _read_acceptance(table: TypedTable) -> Acceptance:
    table.only(["kind", "pose", *_TEXTS, *STORED])
    data: dict[str, Any] = {key: table.text(key) for key in _TEXTS if key in table or key in ("a", "shape")}
    data |= {key: table.number(key) for key in STORED if key in table}
    kind = table.choice("kind", Kind)
    if "reason" in table:
        if not kind.traits.reasons:
            table.fail(f'a finding of the kind "{kind}" has no reason')
        data["reason"] = table.one_of("reason", list(kind.traits.reasons))
    return Acceptance.from_data(data | {"kind": kind, "pose": table.numbers("pose", 9)})
