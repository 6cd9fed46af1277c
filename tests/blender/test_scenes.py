"""Every scene in tests/scenes gets exactly the findings that are known to be right."""

import importlib
import math
import pkgutil

import pytest

import scenes
from scenes.kit import CASES
from support.checking import record_for

for module in pkgutil.iter_modules(scenes.__path__):
    importlib.import_module(f"scenes.{module.name}")


def agrees(want, got):
    return got == want if isinstance(want, str) else got is not None and want[0] <= got <= want[1]


def matches(want, got):
    names = {side["object"] for side in (got["a"], got["b"]) if side}
    if want.place:
        there = want.pair <= names and math.dist(want.place[0], got["point"]) <= want.place[1]
    else:
        there = want.pair == names
    measures = (agrees(value, got.get(name)) for name, value in want.fields.items())
    return got["kind"] in want.kind.split("|") and there and all(measures)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_scene(scene, case):
    expected = case.build()
    scene.frame_set(1)
    record = record_for(*case.flags)

    missing, extra = [], record["findings"]
    for want in (want for want in expected if want.kind != "unchecked"):
        if found := next((got for got in extra if matches(want, got)), None):
            extra.remove(found)
        else:
            missing.append(want)
    assert not missing and not extra, f"missing {missing}, unexpected {extra}"
    broken = {name for want in expected if want.kind == "unchecked" for name in want.pair}
    assert {entry["object"] for entry in record["unchecked"]} == broken, record["unchecked"]
