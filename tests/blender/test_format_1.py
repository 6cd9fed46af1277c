"""Files of format version 1 must mean the same to every later release. Mend the product, never these tests."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import bpy
import jsonschema
import pytest

from collision_check.addon import reports, settings
from collision_check.addon.settings import choices
from collision_check.core.level.findings import Kind
from collision_check.core.level.options import Geometry, Naming, Options, StandIn
from collision_check.core.level.rules import Effect, Rule, Selector
from support.checking import command, files_in

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures/format_1"
REPORT = json.loads((FIXTURES / "report.json").read_text("utf-8"))


@pytest.fixture
def checkout(tmp_path):
    return shutil.copytree(FIXTURES, tmp_path / "another checkout")


def faults(entry):
    return [found["a"]["object"] for found in entry["findings"] if found["status"] == "new"]


def assert_same_as_then(entry):
    then = REPORT["files"][0]
    assert entry.keys() >= then.keys()
    assert [entry[key] for key in ("error", "unchecked", "hidden_by_rules")] == [None, [], 2]
    for now, old in zip(entry["findings"], then["findings"], strict=True):
        assert now.keys() >= old.keys()
        for key in old.keys() - {"point"}:
            assert now[key] == (
                pytest.approx(old[key], abs=1e-4) if key in ("depth", "distance", "normal") else old[key]
            )


def test_the_blend_holds_its_settings(scene):
    bpy.ops.wm.open_mainfile(filepath=str(FIXTURES / "level.blend"))
    assert settings.options_of(bpy.context.scene) == Options(
        tolerance=0.002,
        clearance=0.01,
        check_parents=False,
        naming=Naming(hull_prefixes=("UCX_", "COL_")),
        frames=(2, 9),
        tick_rate=30,
        sets=(Selector("*"), Selector("Ground, Wall")),
        rules=(
            Rule(Effect.ALLOW, Selector("Tree.*"), Selector("Ground"), 0.3, note="Roots"),
            Rule(Effect.IGNORE, Selector("Plants", True), kinds=frozenset({Kind.INTERSECTING, Kind.CONTAINED})),
            Rule(Effect.CLEARANCE, Selector("Spawn"), Selector("Wall"), 1),
            Rule(Effect.IGNORE, enabled=False),
        ),
    )
    assert settings.stand_in_of(bpy.data.objects["Ball"]) is StandIn.SPHERE
    assert [each.a.object for each in settings.acceptances_of(bpy.context.scene)] == ["Rocks", "Rocks", "Box"]


def test_the_command_gives_the_same_report(checkout):
    done = command("level.blend", "--json", "-", cwd=checkout)
    assert done.returncode == 1
    assert_same_as_then(files_in(done.stdout)[0])


def test_the_script_reads_the_blends_settings_too(checkout):
    words = [sys.executable, ROOT / "scripts/check.py", "--", "level.blend", "--json", "now.json"]
    assert subprocess.run(words, cwd=checkout, capture_output=True, timeout=120, check=False).returncode == 1
    assert_same_as_then(files_in((checkout / "now.json").read_text())[0])


def test_the_baseline_accepts_the_rest(checkout):
    done = command(checkout / "level.blend", "--baseline", checkout / "baseline.json", "--json", "-")
    assert done.returncode == 0
    assert [found["status"] for found in files_in(done.stdout)[0]["findings"]] == ["accepted"] * 5


def test_the_config_overrides_the_scene_and_a_flag_overrides_the_config(checkout):
    words = "level.blend", "--config", "config.toml", "--json", "-"
    assert faults(files_in(command(*words, cwd=checkout).stdout)[0]) == ["Tree.001"]
    assert faults(files_in(command(*words, "--clearance", "0.5", cwd=checkout).stdout)[0]) == ["Tree.001", "Spawn"]


def test_the_report_follows_the_schema():
    schema = json.loads((Path(reports.__file__).parent / "report.schema.json").read_text("utf-8"))
    jsonschema.validate(REPORT, schema)


@pytest.mark.parametrize(
    ("items", "numbers"),
    [
        (choices.SCOPES, "SCENE 0 SELECTED 1 SELECTED_SCENE 2 COLLECTION 3"),
        (choices.OBJECT_SHAPES, "SCENE 0 MESH 1 HULL 2 BOX 3 AABB 4 SPHERE 5 CAPSULE 6 CYLINDER 7"),
        (choices.items_of(Geometry), "VISIBLE 0 COLLIDERS 1"),
        (choices.FRAME_RANGES, "AUTO 0 SCENE 1 PREVIEW 2 KEYS 3 CUSTOM 4"),
        (choices.EFFECTS, "IGNORE 0 ALLOW 1 CLEARANCE 2"),
        (choices.MATCHES, "NAME 0 COLLECTION 1"),
        (choices.KINDS, "INTERSECTING 1 Z_FIGHTING 2 CONTAINED 4 DUPLICATE 8 COLLISION 16 TUNNELING 32 FLOATING 64"),
        (choices.KINDS, "NEAR 128 TOUCHING 256"),
    ],
)
def test_stored_choices_keep_their_numbers(items, numbers):
    words = numbers.split()
    assert {(name, str(number)) for name, _, _, number in items} >= set(zip(words[::2], words[1::2], strict=True))
