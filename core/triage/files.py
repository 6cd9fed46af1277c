"""Files that people edit: their text, their typed values with errors that say where, and writing them whole."""

import contextlib
import difflib
import json
import os
import shutil
import unicodedata
import uuid
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from numbers import Real
from pathlib import Path
from typing import Any, NoReturn, TypeAlias, TypeVar

from ..level.errors import CheckError

FilePath: TypeAlias = str | os.PathLike[str]


def read_text(path: FilePath) -> str:
    """UTF-8, UTF-16 or UTF-32, with any line ends. Older encodings cannot be told apart, and are refused."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise CheckError(f"{path}: cannot be read: {error.strerror}") from None
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CheckError(f"{path}: line {line} is not {error.encoding.upper()} text; save the file as UTF-8") from None
    text = text.lstrip("\N{BYTE ORDER MARK}").rstrip("\x1a")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def write_text(path: FilePath, text: str) -> None:
    """Replace a file in one step, making its folder if need be. If that fails, the old file is as it was."""
    # A file name that is not valid text reaches Python as lone surrogates.
    data = text.encode("utf-8", "backslashreplace")
    try:
        if Path(path).exists() and not Path(path).is_file():
            Path(path).write_bytes(data)  # A pipe or a device must not be replaced.
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise CheckError(f"{path}: cannot be written: {error.strerror}") from None


def _replace(target: Path, data: bytes) -> None:
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(0, "the file is read-only")
    if not target.parent.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".collision-check-{uuid.uuid4().hex[:8]}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


Choice = TypeVar("Choice", bound=StrEnum)
_LARGEST = 3.4e38  # Blender stores nothing greater.
_SHOWN = 60  # Characters of a bad value that a message repeats.


def _plain(word: str) -> str:
    """A key or a choice, however it was cased or hyphenated."""
    return unicodedata.normalize("NFKC", word).strip().lower().replace("-", "_").replace(" ", "_")


def _nearest(word: str, valid: list[str]) -> str:
    holding = [each for each in valid if _plain(word) in each.split("_")]
    similar = difflib.get_close_matches(_plain(word), holding or valid, n=1, cutoff=0 if holding else 0.5)
    return f'did you mean "{similar[0]}"?' if similar else f"the valid ones are {', '.join(valid)}"


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _SHOWN else text[:_SHOWN] + "..."


class TypedTable:
    """A TOML table or JSON object, and where in which file it stands."""

    def __init__(self, values: object, where: str) -> None:
        self.where = where
        if not isinstance(values, Mapping):
            self.fail(f"must be a table of keys and values, not {_shown(values)}")
        self._spelling = {_plain(key): key for key in values}
        self._values: dict[str, Any] = {_plain(key): value for key, value in values.items() if value is not None}
        for key in values:
            if self._spelling[_plain(key)] != key:
                self.fail(f"{_shown(key)} and {_shown(self._spelling[_plain(key)])} are the same key")

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def fail(self, message: str) -> NoReturn:
        raise CheckError(f"{self.where}: {message}")

    @contextmanager
    def blamed(self, key: str = "") -> Iterator[None]:
        """Put the place in front of the message of a check made elsewhere."""
        try:
            yield
        except CheckError as error:
            self.fail(f"{key}: {error}" if key and not str(error).startswith(key) else str(error))

    def only(self, keys: Iterable[str], settings: Container[str] = ()) -> "TypedTable":
        """In TOML, one of the file's `settings` that is added at its end lands in the last table."""
        valid = list(keys)
        for key, spelling in self._spelling.items():
            if key not in valid:
                advice = "settings go above the first [heading]" if key in settings else _nearest(key, valid)
                self.fail(f"unknown key {_shown(spelling)}; {advice}")
        return self

    def require_version(self, newest: int) -> None:
        if "version" in self and (version := self.whole("version")) != newest:
            advice = "update Collision Check" if version > newest else f"write version = {newest}"
            self.fail(f"version is {version}, and this release reads up to {newest}: {advice}")

    def raw(self, key: str) -> Any:
        if key not in self:
            self.fail(f"the key {_shown(key)} is missing")
        return self._values[key]

    def refuse(self, key: str, wanted: str) -> NoReturn:
        self.fail(f"{key} must be {wanted}, not {_shown(self.raw(key))}")

    def flag(self, key: str) -> bool:
        value = self.raw(key)
        if isinstance(value, str):
            value = {"true": True, "false": False}.get(_plain(value))
        return value if isinstance(value, bool) else self.refuse(key, "true or false")

    def number(self, key: str) -> float:
        value = _number(self.raw(key))
        return self.refuse(key, "a finite number, without a unit") if value is None else value

    def whole(self, key: str) -> int:
        value = self.number(key)
        return int(value) if value.is_integer() else self.refuse(key, "a whole number")

    def numbers(self, key: str, count: int) -> tuple[float, ...]:
        values = self.raw(key)
        items = values.split(":" if count == 2 else ",") if isinstance(values, str) else _listed(values)
        numbers = tuple(number for number in map(_number, items) if number is not None)
        return numbers if len(numbers) == len(items) == count else self.refuse(key, f"a list of {count} numbers")

    def points(self, key: str) -> tuple[tuple[float, ...], ...]:
        """One point, or a list of them."""
        items = _listed(self.raw(key))
        points = [items] if items and _number(items[0]) is not None else items
        return tuple(TypedTable({key: point}, self.where).numbers(key, 3) for point in points)

    def text(self, key: str) -> str:
        value = self.raw(key)
        return value if isinstance(value, str) and "\0" not in value else self.refuse(key, "a text in quotes")

    def texts(self, key: str) -> list[str]:
        """One text, or a list of them."""
        values = _listed(self.raw(key))
        if not all(isinstance(item, str) and "\0" not in item for item in values):
            self.refuse(key, "a text in quotes, or a list of them")
        return values

    def choice(self, key: str, choices: type[Choice]) -> Choice:
        return choices(self.one_of(key, [choice.value for choice in choices]))

    def choices(self, key: str, choices: type[Choice]) -> frozenset[Choice]:
        return frozenset(choices(self._choose(key, word, [each.value for each in choices])) for word in self.texts(key))

    def one_of(self, key: str, valid: list[str]) -> str:
        if not isinstance(word := self.raw(key), str):
            self.refuse(key, f"one of {', '.join(map(_shown, valid))}")
        return self._choose(key, word, valid)

    def table(self, key: str) -> "TypedTable":
        return TypedTable(self.raw(key), f"{self.where}: {key}")

    def tables(self, key: str, noun: str) -> list["TypedTable"]:
        items = _listed(self.raw(key))
        return [TypedTable(item, f"{self.where}: {noun} {number}") for number, item in enumerate(items, 1)]

    def _choose(self, key: str, word: str, valid: list[str]) -> str:
        if _plain(word) not in valid:
            self.fail(f"{key} cannot be {_shown(word)}; {_nearest(word, valid)}")
        return _plain(word)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, Real | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if abs(number) <= _LARGEST else None  # NaN fails too.
