"""Files, folders and globs to a list of files."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...core.level.errors import CheckError
from .formats import EXTENSIONS


def find_levels(words: Iterable[str]) -> list[Path]:
    """In the order given, each once. A named file is kept even if it is not there, to be reported as unreadable."""
    levels: dict[str, Path] = {}
    for word in words:
        for path in _expand(word):
            levels.setdefault(os.path.normcase(os.path.realpath(path)), path)
    return list(levels.values())


def _expand(word: str) -> list[Path]:
    if not word:
        raise CheckError("A path is empty.")
    word = os.path.expanduser(word)  # noqa: PTH111 (Path raises on an unknown user)
    if os.path.isdir(word):  # noqa: PTH112 (Path raises where it may not look)
        found = list(_levels_under(word))
    elif os.path.lexists(word) or not any(sign in word for sign in "*?["):
        return [Path(word)]
    else:
        matches = sorted(glob.glob(word, recursive=True))  # noqa: PTH207 (Path.glob takes no absolute pattern)
        found = [path for match in matches for path in _levels_under(match)]
        if not found and not any(sign in word for sign in "*?"):
            return [Path(word)]
    if not found:
        raise CheckError(f"{word}: no level files there. These are read: {' '.join(EXTENSIONS)}")
    return found


def _levels_under(top: str) -> Iterator[Path]:
    if not Path(top).is_dir():
        if _is_level(top):
            yield Path(top)
        return
    visited = set()
    for folder, folders, files in os.walk(top, onerror=_refuse_folder, followlinks=True):
        if os.path.realpath(folder) in visited:  # A link has led back.
            folders.clear()
            continue
        visited.add(os.path.realpath(folder))
        # Hidden folders hold caches and history, and hidden files the resource forks of macOS.
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(files) if _is_level(name) and not name.startswith("."))


def _is_level(name: str) -> bool:
    return name.lower().endswith(EXTENSIONS)


def _refuse_folder(error: OSError) -> None:
    raise CheckError(f"{error.filename}: cannot list this folder: {error.strerror}")
