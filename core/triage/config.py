"""Settings and rules in TOML."""

import json
import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

from ..level.errors import CheckError
from ..level.findings import Kind
from ..level.options import IN_ALL, SETTINGS, Naming, Options
from ..level.rules import Effect, Rule, Selector
from .files import FilePath, TypedTable, read_text, write_text

CONFIG_VERSION = 1
_SIDES = "a", "a_collection", "b", "b_collection"
_LENGTH_KEYS = {Effect.ALLOW: "depth", Effect.CLEARANCE: "clearance"}
_QUOTED_OR_SPACE = re.compile(r"""("(?:\\.|[^"\\\n])*"|'[^'\n]*')|[\xa0\u3000]""")
_NAMING_KEYS = [field.name for field in fields(Naming)]


def read_config(path: FilePath) -> dict[str, Any]:
    """The fields of `Options` that a file sets. Any mistake raises a `CheckError` that names the file and the key."""
    return parse_config(read_text(path), str(path))


def parse_config(text: str, name: str) -> dict[str, Any]:
    try:
        values = tomllib.loads(_plain_spaces(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        source = text.split("\n")[int(line[1]) - 1].strip()[:80] if line else ""
        raise CheckError(f"{name}: not valid TOML: {error}" + (f": {source}" if source else "")) from None
    return read_settings(values, name)


def read_settings(values: Mapping[str, Any], name: str) -> dict[str, Any]:
    """A config's keys and values, from wherever they come, as fields of `Options`."""
    table = TypedTable(values, name)
    table.require_version(CONFIG_VERSION)
    table.only(["version", *_READERS])
    changes = {key: read(table, key) for key, read in _READERS.items() if key in table}
    for key, value in changes.items():
        with table.blamed(key):
            Options(**{key: value})
    if "frame_range" in changes:
        changes.setdefault("frames", None)  # Or frames typed into the scene would win over the file.
    return changes


def write_config(path: FilePath, options: Options) -> None:
    write_text(path, format_config(options))


def format_config(options: Options) -> str:
    """TOML that `parse_config` reads back as the same options."""
    values = {key: getattr(options, key) for key in SETTINGS}
    values["sweep"] = options.sweep or None  # Left out, so that one file serves for checks and sweeps.
    if options.all:  # Beside it, a switch that is off would turn its check off.
        values |= {key: None for key in IN_ALL if values[key] == getattr(Options, key) and key not in options.without}
    blocks = [_block("# Collision Check settings. Lengths are metres.", {"version": CONFIG_VERSION} | values)]
    if options.naming != Naming():
        blocks.append(_block("[naming]", vars(options.naming)))
    if options.sets:
        blocks.append(_block("[sets]", _sides(*options.sets)))
    for rule in options.rules:
        entry: dict[str, Any] = {"effect": rule.effect, **_sides(rule.a, rule.b)}
        if rule.effect in _LENGTH_KEYS:
            entry[_LENGTH_KEYS[rule.effect]] = rule.length
        entry |= {"kinds": sorted(rule.kinds) or None, "note": rule.note or None}
        blocks.append(_block("[[rules]]", entry | {"enabled": None if rule.enabled else False}))
    return "\n".join(blocks)


def _plain_spaces(text: str) -> str:
    """Text that was copied from a web page has no-break spaces, which TOML allows only within quotes."""
    return _QUOTED_OR_SPACE.sub(lambda match: match[1] or " ", text)


def _read_naming(parent: TypedTable, key: str) -> Naming:
    table = parent.table(key).only(_NAMING_KEYS, _READERS)
    marks = {name: tuple(table.texts(name)) for name in _NAMING_KEYS if name in table}
    with table.blamed():
        return Naming(**marks)


def _read_selector(table: TypedTable, side: str) -> Selector:
    keys = [key for key in (side, f"{side}_collection") if key in table]
    if len(keys) == 2:
        table.fail(f"give {keys[0]} or {keys[1]}, not both")
    return Selector(", ".join(table.texts(keys[0])), keys[0] != side) if keys else Selector()


def _read_sides(table: TypedTable) -> tuple[Selector, Selector]:
    if not any(key in table for key in _SIDES):
        table.fail('say which objects are meant, with a or a_collection; a = "*" means all')
    return _read_selector(table, "a"), _read_selector(table, "b")


def _read_rule(table: TypedTable) -> Rule:
    table.only(["effect", *_SIDES, *_LENGTH_KEYS.values(), "kinds", "note", "enabled"], _READERS)
    implied = [effect for effect, key in _LENGTH_KEYS.items() if key in table]
    effect = implied[0] if implied and "effect" not in table else table.choice("effect", Effect)
    for other in implied:
        if other is not effect:
            table.fail(f'{_LENGTH_KEYS[other]} goes with effect = "{other}", not with "{effect}"')
    if effect is Effect.CLEARANCE and "kinds" in table:
        table.fail('kinds goes with effect = "ignore" or "allow", not with "clearance"')
    a, b = _read_sides(table)
    length = table.number(_LENGTH_KEYS[effect]) if effect in _LENGTH_KEYS else 0.0
    kinds = table.choices("kinds", Kind) if "kinds" in table else frozenset()
    note = table.text("note") if "note" in table else ""
    enabled = "enabled" not in table or table.flag("enabled")
    with table.blamed():
        return Rule(effect, a, b, length, kinds, note, enabled)


def _read_setting(table: TypedTable, key: str) -> Any:
    setting = SETTINGS[key]
    if setting.metavar == "PATTERN":
        return ", ".join(table.texts(key))
    try:
        return _FORMS[setting.form](table, key)
    except CheckError as error:
        if setting.offered is None:
            raise
        raise CheckError(f"{error}; for example, {key} = {json.dumps(setting.offered)}") from None


_FORMS: dict[str, Callable[[TypedTable, str], Any]] = {
    "switch": TypedTable.flag,
    "length": TypedTable.number,
    "number": TypedTable.number,
    "whole": TypedTable.whole,
    "text": lambda table, key: table.text(key) or (None if getattr(Options, key) is None else ""),
    "choice": lambda table, key: table.choice(key, type(getattr(Options, key))),
    "pair": lambda table, key: table.numbers(key, 2),
    "points": TypedTable.points,
}
_READERS: dict[str, Callable[[TypedTable, str], Any]] = dict.fromkeys(SETTINGS, _read_setting) | {
    "naming": _read_naming,
    "sets": lambda table, key: _read_sides(table.table(key).only(_SIDES, _READERS)),
    "rules": lambda table, key: tuple(map(_read_rule, table.tables(key, "rule"))),
}


def _sides(a: Selector, b: Selector) -> dict[str, str]:
    return {side + "_collection" * selector.by_collection: selector.pattern for side, selector in (("a", a), ("b", b))}


def _block(heading: str, values: dict[str, Any]) -> str:
    # JSON spells these values as TOML does, except that TOML forbids a bare DEL.
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in values.items() if value is not None]
    return "\n".join([heading, *lines, ""]).replace("\x7f", "\\u007f")
