"""The command line's options."""

import argparse
import difflib
import math
import re
import tomllib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from ...core.level.errors import CheckError
from ...core.level.options import SETTINGS, Options, Setting
from .overrides import overrides

NEGATIVE_NUMBER = re.compile(r"-(\.?\d|inf|nan)", re.IGNORECASE)

EPILOG = """\
Lengths are metres. Options override the --config file, which overrides the settings saved in the scene.

exit status:
  0  clean
  1  faults that are not accepted
  2  wrong usage, a file that could not be read, or an internal error
  3  no faults, but something could not be checked
"""

_EXAMPLES = {"A:B": "1:250"}  # For the forms that say little by themselves.


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CheckError(f"{message} (see --help)")


def parse_arguments(words: Sequence[str], program: str = "collision-check") -> argparse.Namespace:
    """Wrong usage raises `CheckError`."""
    parser = _parser(program)
    arguments, unknown = parser.parse_known_intermixed_args(_with_negatives_attached(words))
    if unknown:
        known = re.findall(r"--[a-z-]+", parser.format_help())
        similar = difflib.get_close_matches(unknown[0].partition("=")[0].lower(), known, 1)
        parser.error(f"unknown option {unknown[0]}" + (f"; did you mean {similar[0]}?" if similar else ""))
    if arguments.frame is not None and (arguments.sweep or arguments.frames or arguments.frame_range):
        parser.error("--frame checks one frame at rest, and cannot go with a sweep; for a range, use --frames A:B")
    return arguments


def option_changes(arguments: argparse.Namespace) -> dict[str, Any]:
    """The fields of `Options` that the config file and the flags set. The rest come from each scene."""
    flags = {name: value for name in SETTINGS if (value := getattr(arguments, name)) is not None}
    return overrides(arguments.config, flags)


def _parser(program: str) -> Parser:
    parser = Parser(
        prog=program,
        usage="%(prog)s PATH... [options]",
        description="Find what is wrong with a game level's collision. --all runs every check that applies.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # An abbreviation would stop working when an option is added.
    )
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help=".blend, glTF, FBX, OBJ, USD, Alembic, STL or PLY; folders; globs")
    add("--demo", action="store_true", help="check and sweep the built-in demo level")
    add("--version", action="version", version=f"Collision Check {_version()}")
    sections = dict.fromkeys(setting.section for setting in SETTINGS.values())
    groups = {section: parser.add_argument_group(section.lower()) for section in sections}
    for name, setting in SETTINGS.items():
        groups[setting.section].add_argument(f"--{name.replace('_', '-')}", **_flag(setting, getattr(Options, name)))
    _add_sources(parser.add_argument_group("scenes, settings and baselines").add_argument)
    _add_reporting(parser.add_argument_group("reports (FILE may be - for standard output)").add_argument)
    _add_running(parser.add_argument_group("running").add_argument)
    return parser


def _flag(setting: Setting, default: Any) -> dict[str, Any]:
    """How argparse is to take an option."""
    metavar = setting.metavar or {"length": "M", "points": "X,Y,Z"}.get(setting.form)
    forms: dict[str, dict[str, Any]] = {
        "switch": {"action": argparse.BooleanOptionalAction},
        "length": {"type": _number},
        "number": {"type": _number},
        "whole": {"type": _whole},
        "text": {},
        "choice": {"type": str.lower},
        "pair": {"type": partial(_numbers, _EXAMPLES.get(str(metavar), str(metavar)), ":")},
        "points": {"type": partial(_numbers, str(metavar), ","), "action": "append"},
    }
    text = setting.meaning[0].lower() + setting.meaning[1:]
    text += f" (default: {'yes' if default is True else default})" if default else ""
    text += f"; implies --{setting.implies.replace('_', '-')}" if setting.implies else ""
    flag = forms[setting.form] | {"help": text.replace("%", "%%")} | ({"metavar": metavar} if metavar else {})
    return flag | ({"choices": [choice.value for choice in type(default)]} if setting.form == "choice" else {})


def _add_sources(add: Callable[..., object]) -> None:
    add("--scene", metavar="NAME", help="default: the active scene")
    add("--view-layer", metavar="NAME", help="default: the active view layer")
    add("--config", type=_path, metavar="FILE", help="settings and rules, in TOML")
    add("--baseline", type=_path, metavar="FILE", help="fail only on findings that are new or worse than these")
    add("--write-baseline", type=_path, metavar="FILE", help="accept every finding, in this file")


def _add_reporting(add: Callable[..., object]) -> None:
    add("--json", type=_path, metavar="FILE", help="every finding, for programs")
    add("--html", type=_path, metavar="FILE", help="one page with a map and pictures")
    add("--junit", type=_path, metavar="FILE", help="JUnit XML, for build servers")
    add("--list-hidden", action="store_true", help="list what rules hide, here and in the reports")
    add("--csv", type=_path, metavar="FILE", help="one row for each finding")


def _add_running(add: Callable[..., object]) -> None:
    add("--jobs", "-j", type=_count, metavar="N", help="worker processes (default: 1)")
    add("--timeout", type=_seconds, metavar="S", help="give up on a file after this many seconds")
    add("--scheduler", metavar="ADDRESS", help="send the files to this Dask cluster")
    add("--run-scripts", action="store_true", help="let .blend files run their scripts; only for files you trust")
    add("--verbose", action="store_true", help="show Blender's own messages, and tracebacks")


def _with_negatives_attached(words: Sequence[str]) -> list[str]:
    """argparse would take the second word of `--frames -10:5` for an option."""
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r"--[a-z-]+", joined[-1]) and NEGATIVE_NUMBER.match(word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _number(text: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a finite number, not {text!r}")


def _whole(text: str) -> int:
    if not (number := _number(text)).is_integer():
        raise argparse.ArgumentTypeError(f"must be a whole number, not {text!r}")
    return int(number)


def _seconds(text: str) -> float:
    if (number := _number(text)) <= 0:
        raise argparse.ArgumentTypeError(f"must be above zero, not {text!r}")
    return number


def _count(text: str) -> int:
    _seconds(text)
    return _whole(text)


def _numbers(form: str, separator: str, text: str) -> tuple[float, ...]:
    if text.count(separator) != form.count(separator):
        raise argparse.ArgumentTypeError(f"must be {form.count(separator) + 1} numbers, as in {form}, not {text!r}")
    return tuple(map(_number, text.split(separator)))


def _path(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("must name a file")
    return text


def _version() -> str:
    manifest = Path(__file__).parents[2] / "blender_manifest.toml"
    if manifest.exists():
        return str(tomllib.loads(manifest.read_text("utf-8"))["version"])
    from importlib import metadata

    return metadata.version("collision-check")
