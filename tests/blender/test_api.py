"""The Python call, as the manual shows it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
import pytest

from collision_check.addon import api
from scenes.kit import animate, box, floor
from support.checking import command, save

MANUAL = Path(__file__).parents[2] / "docs" / "batch.md"


@pytest.fixture(autouse=True)
def level(scene):
    return floor(), box("Crate", at=(0, 0, 0.45)), box("Barrel", at=(5, 0, 0.3))


def names(result):
    return sorted(finding.a.body.object for finding in result.new_faults)


def test_options_and_scope(level, tmp_path):
    _, crate, barrel = level
    config = tmp_path / "loose.toml"
    config.write_text("version = 1\ntolerance = 0.1")
    assert names(api.check()) == ["Barrel", "Crate"]
    assert names(api.check(config=config)) == ["Barrel"]
    assert api.check(config=config, tolerance=0.3).clean
    assert api.check(objects=[crate, barrel]).clean
    assert names(api.check(objects=[crate], against_scene=True)) == ["Crate"]


def test_a_frame_is_visited_and_left(scene, level):
    crate = level[1]
    animate(crate, "location", {1: (0, 0, 0.45), 11: (0, 0, 5)})
    scene.frame_set(3)
    crate.location.x = 2
    assert names(api.check(frame=1)) == ["Barrel", "Crate"]
    assert (scene.frame_current, crate.location.x) == (3, 2)


def test_a_baseline(tmp_path):
    path = save(tmp_path / "level.blend")
    command(path, "--write-baseline", tmp_path / "known.json")
    bpy.ops.wm.open_mainfile(filepath=str(path))
    assert api.check(baseline=tmp_path / "known.json").clean


def test_any_key_of_a_config_is_an_argument():
    assert names(api.check(rules=[{"effect": "allow", "a": "Crate", "depth": 0.1}])) == ["Barrel"]
    assert names(api.check(sets={"a": ("Crate", "Floor"), "b": "Crate"})) == ["Crate"]
    assert names(api.check(naming={"hull_prefixes": ["Bar"]}, tolerance=np.float32(0.01))) == ["Crate"]
    assert api.check(frames=(2, 4)).frames == (2, 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tolerence": 1}, 'did you mean "tolerance"'),
        ({"tolerance": "1 mm"}, "tolerance must be a finite number"),
        ({"frames": (1,)}, "frames must be a list of 2"),
        ({"touching": "no"}, "touching must be true or false"),
        ({"objects": ["Crate"]}, "must be Blender objects"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(api.CheckError, match=message):
        api.check(**arguments)


def test_bad_input(tmp_path):
    with pytest.raises(api.CheckError, match="not in scene"):
        api.check(objects=[bpy.data.objects.new("Loose", None)])
    with pytest.raises(api.CheckError, match="tolerance"):
        api.check(tolerance=-1)
    with pytest.raises(api.CheckError, match=r"\.json"):
        api.write_report(api.check(), tmp_path / "level.blend")


def test_the_manuals_script(tmp_path):
    (script,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    opening = f"import bpy; bpy.ops.wm.open_mainfile(filepath={str(save(tmp_path / 'level.blend'))!r})\n"
    done = subprocess.run(
        [sys.executable, "-c", opening + script], cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 1 and "intersecting Barrel" in done.stdout
    assert len(json.loads((tmp_path / "report.json").read_text("utf-8"))["files"][0]["findings"]) == 2


@pytest.mark.parametrize("ending", ["", "collision_check.unregister()", "api.check()"])
def test_a_script_that_registers_the_extension_can_exit(ending):
    script = (
        "import bpy, collision_check\nfrom collision_check.addon import api\n"
        f"collision_check.register()\nbpy.ops.collision_check.check()\n{ending}\nraise SystemExit(7)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 7 and "Traceback" not in done.stderr
