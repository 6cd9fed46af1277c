"""Where reports go. Checked before any work is done, so that a slip loses neither a file nor a long run."""

import argparse
import os
from collections.abc import Iterable
from pathlib import Path

from ...core.level.errors import CheckError
from ..importing.formats import EXTENSIONS
from ..reports import FORMATS

STANDARD_OUTPUT = "-"
# A level may need files that are not named on the command line: libraries, buffers, materials.
LEVEL_DATA = (*EXTENSIONS, ".bin", ".mtl")


def report_paths(arguments: argparse.Namespace) -> dict[str, str]:
    """The path of each report that was asked for, by format."""
    paths = {form: path for form in FORMATS if (path := getattr(arguments, form))}
    return {form: STANDARD_OUTPUT if path == "/dev/stdout" else path for form, path in paths.items()}


def require_safe_outputs(arguments: argparse.Namespace, levels: Iterable[Path]) -> None:
    if arguments.write_baseline == STANDARD_OUTPUT:
        raise CheckError("--write-baseline needs a file, since it holds paths from that file's folder")
    inputs = [*levels, *filter(None, [arguments.config])]
    users = dict.fromkeys(map(_identity, inputs), "an input")
    outputs = {f"--{form}": path for form, path in report_paths(arguments).items()}
    # Writing over the baseline that was read is how it is brought up to date.
    if arguments.write_baseline:
        _claim("--write-baseline", arguments.write_baseline, users)
    if arguments.baseline:
        users[_identity(arguments.baseline)] = "an input"
    for option, path in outputs.items():
        _claim(option, path, users)


def _claim(option: str, path: str, users: dict[object, str]) -> None:
    identity = _identity(path)
    if identity in users and path != os.devnull:
        raise CheckError(f"{option} {path}: that is also {users[identity]}")
    users[identity] = f"the output of {option}"
    if path == STANDARD_OUTPUT:
        return
    target = Path(os.path.realpath(path))
    if target.name.lower().endswith(LEVEL_DATA):
        raise CheckError(f"{option} {path}: that is the name of a level file, and no report is written over one")
    if cause := _why_unwritable(target, path):
        raise CheckError(f"{option} {path}: cannot be written: {cause}")


def _why_unwritable(target: Path, given: str) -> str | None:
    try:
        if target.is_dir() or given.endswith(("/", os.sep)):
            return "it is a folder"
        if Path(given).exists() and not Path(given).is_file():
            return None  # A pipe or a device.
        folder = next(folder for folder in target.parents if folder.exists())
        if not folder.is_dir():
            return f"{folder} is not a folder"
        if not os.access(folder, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
            return "permission denied"
    except OSError as error:
        return error.strerror
    except StopIteration:
        return "there is no such drive"
    return None


def _identity(path: str | Path) -> object:
    """Equal for two names of one file: through links, or in another letter case."""
    if path == STANDARD_OUTPUT:
        return path
    try:
        status = Path(path).stat()
        if status.st_ino:
            return status.st_dev, status.st_ino
    except OSError:
        pass
    return os.path.normcase(os.path.realpath(path))
