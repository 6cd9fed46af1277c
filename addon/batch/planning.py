"""The command line's arguments, with their files, folders and globs, to jobs."""

import argparse
import glob
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ...core.level.errors import CheckError
from ...core.triage.baseline import Baseline
from ..importing.formats import EXTENSIONS
from .arguments import option_changes
from .jobs import Job, Source
from .outputs import require_safe_outputs


def plan_jobs(arguments: argparse.Namespace) -> list[Job]:
    """One job for each file. Wrong usage, a bad config or baseline, or an unsafe output raises `CheckError`."""
    common = Job(
        name="demo",
        source=Source.DEMO,
        changes=option_changes(arguments),
        scene=arguments.scene,
        view_layer=arguments.view_layer,
        list_hidden=arguments.list_hidden,
        accept_all=bool(arguments.write_baseline),
        figures=bool(arguments.html),
        run_scripts=arguments.run_scripts,
        timeout=arguments.timeout,
    )
    levels = find_levels(arguments.paths)
    jobs = [replace(common, name=str(path), source=path.absolute()) for path in levels]
    if arguments.demo:
        jobs.insert(0, replace(common, changes={"sweep": True} | common.changes))
    if not jobs:
        levels = [_open_file()]
        reopen = arguments.jobs or arguments.timeout or arguments.scheduler or arguments.run_scripts
        jobs = [replace(common, name=str(levels[0]), source=levels[0] if reopen else Source.OPEN_FILE)]
    require_safe_outputs(arguments, levels)
    if arguments.write_baseline:
        Baseline.to_update(arguments.write_baseline)  # Another kind of file is refused now, not after a long run.
    if arguments.baseline:
        accepted = Baseline.read(arguments.baseline).for_levels([job.name for job in jobs])
        jobs = [replace(job, accepted=tuple(own)) for job, own in zip(jobs, accepted, strict=True)]
    return jobs


def _open_file() -> Path:
    if "bpy" in sys.modules:
        if path := sys.modules["bpy"].data.filepath:
            return Path(path)
        # Blender carries on with its startup scene when the file on its own command line does not open.
        own_words = sys.argv[1 : sys.argv.index("--")] if "--" in sys.argv else sys.argv[1:]
        if unopened := [word for word in own_words if word.lower().endswith(".blend")]:
            raise CheckError(f"{unopened[0]}: Blender could not open it")
    raise CheckError("name a level to check, or try --demo (see --help)")


def find_levels(words: Iterable[str]) -> list[Path]:
    """The level files, in the order given, each once. A named file that is missing is kept, to be reported."""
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
        if os.path.realpath(folder) in visited:  # A symbolic link makes a loop.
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
