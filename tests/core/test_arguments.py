"""What the command line makes of its words, and what it refuses, before Blender is needed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from collision_check.addon.batch.arguments import option_changes, parse_arguments
from collision_check.addon.batch.planning import find_levels, plan_jobs
from collision_check.core.level.errors import CheckError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "a.blend", "a.blend1", "b[1].GLB", "deep/c.fbx", "deep/notes.txt", "deep/._c.fbx", ".git/d.obj":
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("level")
    Path("rules.toml").write_text("version = 1\ntolerance = 0.5\nclearance = 2\ntouching = true\nsweep = true")
    Path("known.json").write_text('{"version": 1, "files": []}')


def changes(line):
    return option_changes(parse_arguments(line.split()))


def test_only_what_is_given_overrides_the_scene():
    assert changes("a.blend") == {}
    assert changes("--shape HULL a.blend --touching b.blend") == {"shape": "hull", "touching": True}


def test_flags_override_the_file():
    found = changes("--config rules.toml --tolerance 0.25 --no-touching --frame -3")
    assert found == {"tolerance": 0.25, "clearance": 2, "touching": False, "sweep": False, "frame": -3}


@pytest.mark.parametrize("line", ["--frames -10:-2.5", "--tick-rate 60", "--action Kick", "--frame-range keys"])
def test_the_options_of_a_sweep_imply_one(line):
    assert changes(line)["sweep"] is True


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--frames 10:1", "backward"),
        ("--frames 10", "1:250"),
        ("--frames 1:nan", "finite"),
        ("--frames 1:1e9", "frame"),
        ("--tolerance 0", "above zero"),
        ("--tolerance -1e-3", "above zero"),
        ("--tolerance nan", "finite"),
        ("--clearance -1", "clearance"),
        ("--tick-rate 0", "tick rate"),
        ("--tick-rate -inf", "finite"),
        ("--frame 1.5", "whole"),
        ("--frame 1 --sweep", "--frames A:B"),
        ("--jobs 0", "above zero"),
        ("--timeout -1", "above zero"),
        ("--shape cube", "hull"),
        ("--tolerence 1", "did you mean --tolerance"),
        ("--config absent.toml", "absent.toml"),
        ("--baseline absent.json", "absent.json"),
        ("--json a.blend", "input"),
        ("--json deep/../a.blend", "input"),
        ("--html deep/c.fbx", "level file"),
        ("--csv scene.bin", "level file"),
        ("--config rules.toml --junit rules.toml", "input"),
        ("--config rules.toml --write-baseline rules.toml", "input"),
        ("--baseline known.json --json known.json", "input"),
        ("--json out --csv out", "output of --json"),
        ("--json out --write-baseline out", "output of --write-baseline"),
        ("--json - --csv -", "output of --json"),
        ("--write-baseline -", "needs a file"),
        ("--json deep", "folder"),
        ("--json deep/notes.txt/out.json", "not a folder"),
        ("*.usd", "no level files"),
    ],
)
def test_wrong_usage(line, message):
    with pytest.raises(CheckError, match=message):
        plan_jobs(parse_arguments(["a.blend", *line.split()]))


def test_an_input_is_safe_under_another_name():
    os.link("a.blend", "report.json")
    with pytest.raises(CheckError, match="input"):
        plan_jobs(parse_arguments(["a.blend", "--json", "report.json"]))


def test_links_to_folders_are_followed_once():
    Path("deep/loop").symlink_to(Path.cwd() / "deep", target_is_directory=True)
    Path("deep/more").symlink_to(Path.cwd() / ".git", target_is_directory=True)
    assert [path.as_posix() for path in find_levels(["deep"])] == ["deep/c.fbx", "deep/more/d.obj"]


def test_a_baseline_may_replace_itself():
    (job,) = plan_jobs(parse_arguments(["a.blend", "--baseline", "known.json", "--write-baseline", "known.json"]))
    assert job.accept_all


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["."], ["a.blend", "b[1].GLB", "deep/c.fbx"]),
        (["deep", "a.blend", "./a.blend", "deep/c.fbx"], ["deep/c.fbx", "a.blend"]),
        (["**/*.fbx"], ["deep/c.fbx"]),
        (["a.*"], ["a.blend"]),
        (["b[1].GLB", "absent[2].blend", "deep/notes.txt"], ["b[1].GLB", "absent[2].blend", "deep/notes.txt"]),
    ],
)
def test_files_folders_and_globs(words, expected):
    assert [path.as_posix() for path in find_levels(words)] == expected


@pytest.mark.parametrize(
    ("words", "status", "text"),
    [
        (["--help"], 0, "exit status"),
        (["--version"], 0, "Collision Check 2."),
        (["a.blend"], 2, "[bpy]"),
        ([], 2, "--demo"),
    ],
)
def test_without_blender(words, status, text):
    script = (
        "import importlib.util; from collision_check.addon.batch.cli import console;"
        "importlib.util.find_spec = lambda name: None; console()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *words], capture_output=True, text=True, timeout=60, check=False
    )
    assert done.returncode == status
    assert text in (done.stderr if status else done.stdout)
