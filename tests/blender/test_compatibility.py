"""All that docs/compatibility.md promises is still there. public.txt lists it: add to that file, and never remove."""

import importlib
import inspect
import json
import re
from functools import reduce
from pathlib import Path

import bpy
import pytest

from collision_check.addon import reports
from collision_check.addon.batch.arguments import parse_arguments

SECTIONS = re.split(r"^\[(.+)\]\n", Path(__file__).with_name("public.txt").read_text("utf-8"), flags=re.MULTILINE)
PROMISED = {name: text.strip().splitlines() for name, text in zip(SECTIONS[1::2], SECTIONS[2::2], strict=True)}
MODULES = [name.removeprefix("module ") for name in PROMISED if name.startswith("module ")]


def require_callable_as(function, parameters):
    """`parameters` are as in a `def`, with a bare `name=` for one that has a default."""
    signature = inspect.signature(function)
    named = [word for word in parameters if not word.startswith("*")]
    star = next((place for place, word in enumerate(parameters) if word.startswith("*")), len(parameters))
    positional = [word.rstrip("=") for word in parameters[:star]]
    assert list(signature.bind_partial(*positional).arguments.items()) == [(name, name) for name in positional]
    signature.bind(**{word.rstrip("="): None for word in named})
    signature.bind(**{word: None for word in named if not word.endswith("=")})
    if parameters and parameters[-1].startswith("**"):
        signature.bind_partial(any_other_keyword=None)


def properties(owner, rna):
    """Each property of ours with its type, and each choice with the number that a .blend stores for it."""
    for item in rna.properties:
        if item.is_runtime:
            path = f"{owner}.{item.identifier}"
            yield f"{path} {item.type}"
            yield from (f"{path} {choice.identifier}={choice.value}" for choice in getattr(item, "enum_items", ()))
            if item.type in ("POINTER", "COLLECTION"):
                yield from properties(path, item.fixed_type)


def operators():
    for name in dir(bpy.ops.collision_check):
        yield name
        yield from properties(name, getattr(bpy.ops.collision_check, name).get_rna_type())


def settings():
    for owner in bpy.types.Scene, bpy.types.Object:
        yield from (
            line
            for line in properties(owner.__name__, owner.bl_rna)
            if line.split(".")[1].startswith("collision_check")
        )


def report_fields(owner="report", node=None):
    """The keys of each record that the report's schema describes."""
    node = node or json.loads(Path(reports.__file__).with_name("report.schema.json").read_text("utf-8"))
    for name, definition in node.get("$defs", {}).items():
        yield from report_fields(name, definition)
    for name, value in node.get("properties", {}).items():
        yield f"{owner} {name}"
        if isinstance(value, dict) and (inner := value.get("items") or value):
            yield from report_fields(f"{owner}.{name}", inner)


def missing(section, offered):
    """A line of the section is an owner, then its members."""
    lines = [line.split() for line in PROMISED[section]]
    promised = {f"{owner} {member}".strip() for owner, *members in lines for member in members or [""]}
    return sorted(promised - set(offered))


@pytest.mark.parametrize("path", MODULES)
def test_names_and_signatures(path):
    module = importlib.import_module(f"collision_check.{path}")
    for line in PROMISED[f"module {path}"]:
        name, parameters, members = re.fullmatch(r"([\w.]+)(?:\((.*)\))?(?:: (.*))?", line).groups()
        thing = reduce(getattr, name.split("."), module)
        if parameters is not None:
            require_callable_as(thing, re.findall(r"[^, ]+", parameters))
        assert not set((members or "").split()) - {*dir(thing), *getattr(thing, "__dataclass_fields__", ())}, name


@pytest.mark.parametrize("path", ["core", "addon.api", "core.level.sweep"])
def test_whatever_is_exported_is_promised(path):
    promised = {re.match(r"\w+", line)[0] for line in PROMISED[f"module {path}"]}
    assert set(importlib.import_module(f"collision_check.{path}").__all__) == promised


@pytest.mark.parametrize("changed", [lambda b, a=0: 0, lambda a, b: 0, lambda a: 0, lambda a, b=0, *, c: 0])
def test_a_changed_signature_is_noticed(changed):
    require_callable_as(lambda a, b=0, c=0: 0, ["a", "b="])
    with pytest.raises((AssertionError, TypeError)):
        require_callable_as(changed, ["a", "b="])


def test_flags(capsys):
    with pytest.raises(SystemExit):
        parse_arguments(["--help"], "check")
    assert not set(" ".join(PROMISED["flags"]).split()) - set(re.findall(r"--[a-z-]+", capsys.readouterr().out))


def test_operators(addon):
    assert missing("operators", operators()) == []


def test_stored_settings(addon):
    assert missing("settings", settings()) == []


def test_report_fields():
    assert missing("report", report_fields()) == []
