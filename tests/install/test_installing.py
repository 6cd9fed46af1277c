"""The wheel, a git URL and the zip, each made from a copy of the checkout and used away from it."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

bpy = pytest.importorskip("bpy")

ROOT = Path(__file__).resolve().parents[2]
TWO_SHEETS = "o A\nv 0 0 0\nv 2 0 0\nv 0 2 0\nf 1 2 3\no B\nv .5 .5 -1\nv .5 .5 1\nv -1 -1 1\nf 4 5 6\n"


def run(*words, folder, status=0, **environment):
    words = list(map(str, words))
    done = subprocess.run(words, cwd=folder, env=os.environ | environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def product_files():
    files = (path for folder in ("addon", "core") for path in (ROOT / folder).rglob("*") if path.is_file())
    return {path.relative_to(ROOT).as_posix() for path in files if "__pycache__" not in path.parts} | {"__init__.py"}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source") / "my checkout"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "*.egg-info", "build"))
    for step in ["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m."]:
        run("git", *step, folder=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", source, folder=folder)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_whole_product(wheel):
    names = {name.removeprefix("collision_check/") for name in zipfile.ZipFile(wheel).namelist()}
    assert {name for name in names if ".dist-info/" not in name} == product_files() | {"py.typed"}


def test_the_zip_is_valid_and_holds_the_product_alone(source, tmp_path):
    tool = next(Path(bpy.utils.resource_path("LOCAL")).rglob("blender_ext.py"))
    archive = tmp_path / "extension.zip"
    run(sys.executable, tool, "build", "--output-filepath", archive, folder=source)
    assert "Success" in run(sys.executable, tool, "validate", archive, folder=tmp_path)
    names = {name for name in zipfile.ZipFile(archive).namelist() if not name.endswith("/")}
    assert names == product_files() - {"addon/batch/cluster.py"} | {"blender_manifest.toml", "LICENSE", "README.md"}

    zipfile.ZipFile(archive).extractall(tmp_path / "zipped")
    script = "from zipped.addon.batch.cli import console; console()"
    words = [sys.executable, "-c", script, "--demo", "--scheduler", "no address"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and "the extension never uses the network" in done.stderr


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_command_checks_a_level(origin, source, wheel, tmp_path):
    site = tmp_path / "site"
    requirement = wheel if origin == "wheel" else f"git+{source.as_uri()}"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, requirement, folder=tmp_path)
    where = run(
        sys.executable, "-c", "import collision_check as c; print(c.__file__)", folder=tmp_path, PYTHONPATH=str(site)
    )
    assert Path(where.strip()).is_relative_to(site)

    (tmp_path / "level.obj").write_text(TWO_SHEETS)
    command = shutil.which("collision-check", path=site / "bin")
    report = run(command, "level.obj", "--json", "-", folder=tmp_path, status=1, PYTHONPATH=str(site))
    assert [finding["kind"] for finding in json.loads(report)["files"][0]["findings"]] == ["intersecting"]
