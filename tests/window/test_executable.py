"""The two forms of the command that run in the Blender executable."""

import json
import subprocess

import pytest

from window.launcher import ROOT, SECONDS

BUILD = """
import bpy, os
for name, depth in ("sunk", 0.5), ("clean", -0.5):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 1.5 - depth))
    bpy.ops.wm.save_as_mainfile(filepath=os.path.join(os.environ["FOLDER"], name + ".blend"))
script = bpy.data.texts.new("startup.py")
script.write("import os; os._exit(0)")
script.use_module = True
bpy.ops.wm.save_as_mainfile(filepath=os.path.join(os.environ["FOLDER"], "dies.blend"))
"""
FORMS = {
    "command": ["--command", "collision_check"],
    "script": ["--python", str(ROOT / "scripts" / "check.py"), "--"],
}


@pytest.fixture(scope="module")
def levels(blender, tmp_path_factory):
    folder = tmp_path_factory.mktemp("levels")
    assert not blender.run("-b", "--python-exit-code", "1", "--python-expr", BUILD, FOLDER=str(folder)).returncode
    (folder / "junk.blend").write_text("junk")
    return folder


def run(blender, *words):
    words = [blender.executable, "--background", *map(str, words)]
    return subprocess.run(words, env=blender.environment, capture_output=True, text=True, timeout=SECONDS, check=False)


@pytest.mark.parametrize("form", FORMS)
def test_the_open_file(blender, levels, form):
    done = run(blender, levels / "sunk.blend", *FORMS[form], "--json", "-")
    assert done.returncode == 1, done.stderr
    assert json.loads(done.stdout)["files"][0]["findings"][0]["depth"] == pytest.approx(0.5)


@pytest.mark.parametrize("form", FORMS)
def test_a_clean_file(blender, levels, form):
    assert run(blender, *FORMS[form], levels / "clean.blend").returncode == 0


def test_a_file_that_blender_could_not_open(blender, levels):
    done = run(blender, levels / "junk.blend", *FORMS["command"])
    assert done.returncode == 2 and "junk.blend: Blender could not open it" in done.stderr


@pytest.mark.parametrize("form", FORMS)
def test_workers(blender, levels, form):
    done = run(blender, *FORMS[form], levels, "--jobs", 2, "--run-scripts", "--json", "-")
    assert done.returncode == 2, done.stderr
    outcomes = [(bool(entry["error"]), len(entry["findings"])) for entry in json.loads(done.stdout)["files"]]
    assert outcomes == [(False, 0), (True, 0), (True, 0), (False, 1)]
