"""Acceptances in a file of their own, for levels that cannot be written to."""

import json
import os
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..level.errors import CheckError
from ..level.findings import Kind
from .acceptance import MEASURES, Acceptance
from .files import FilePath, read_text, write_text
from .tables import Table

BASELINE_VERSION = 1
_TEXTS = "a", "a_instance", "b", "b_instance", "note", "shape"


class Baseline:
    """The accepted findings of several levels, each under its path as seen from the baseline's own folder."""

    def __init__(self, path: FilePath, files: Mapping[str, Iterable[Acceptance]] | None = None) -> None:
        self.path = Path(os.path.realpath(path))
        self.files = {_portable(name): list(accepted) for name, accepted in (files or {}).items()}

    @classmethod
    def read(cls, path: FilePath) -> "Baseline":
        """Any mistake raises a `CheckError` that names the file and the key."""
        try:
            table = Table(json.loads(read_text(path)), str(path))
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

    def acceptances_for(self, level: FilePath) -> list[Acceptance]:
        """Those under the level's path. Failing that, those of the one path that ends most like it."""
        name = self._name(level)
        if name in self.files:
            return self.files[name]
        parts = _portable(os.path.realpath(level)).casefold().split("/")
        likeness = {other: _common_ending(parts, other.casefold().split("/")) for other in self.files}
        best = max(likeness.values(), default=0)
        alike = [other for other, count in likeness.items() if count == best > 0]
        return self.files[alike[0]] if len(alike) == 1 else []

    def update(self, level: FilePath, acceptances: Sequence[Acceptance]) -> None:
        self.files[self._name(level)] = list(acceptances)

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


def _portable(path: str) -> str:
    return unicodedata.normalize("NFC", path).replace("\\", "/").removeprefix("./")


def _common_ending(one: list[str], other: list[str]) -> int:
    return len(os.path.commonprefix([one[::-1], other[::-1]]))


def _line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _order(accepted: Acceptance) -> tuple[Any, ...]:
    objects = sorted(party.object for party in (accepted.a, accepted.b) if party)
    return objects, accepted.start or 0.0, accepted.pose, accepted.kind


def _read_acceptance(table: Table) -> Acceptance:
    table.only(["kind", "pose", *_TEXTS, *MEASURES])
    data: dict[str, Any] = {key: table.text(key) for key in _TEXTS if key in table or key in ("a", "shape")}
    data |= {key: table.number(key) for key in MEASURES if key in table}
    return Acceptance.from_data(data | {"kind": table.choice("kind", Kind), "pose": table.numbers("pose", 9)})
