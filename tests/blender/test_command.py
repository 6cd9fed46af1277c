"""The command in a process of its own: its streams, its reports and its exit status."""

import os
from math import nan

import bpy
import pytest

from collision_check.addon import settings
from collision_check.addon.batch.arguments import parse_arguments
from collision_check.addon.batch.checking import run_job
from collision_check.addon.batch.planning import plan_jobs
from collision_check.addon.reports import exit_status
from scenes.kit import box, floor
from support.checking import command, files_in, pairs_in, save

pytestmark = pytest.mark.usefixtures("scene")


@pytest.fixture
def sunk(tmp_path):
    floor(), box("木箱", at=(0, 0, 0.45))
    return save(tmp_path / "the levels" / "港.blend")


def status_here(*words):
    """Spares the start of a process."""
    return exit_status(run_job(job).record for job in plan_jobs(parse_arguments(list(map(str, words)))))


def test_faults_with_every_report(sunk, tmp_path):
    reports = {form: tmp_path / "new folder" / f"report.{form}" for form in ("html", "junit", "csv")}
    flags = [word for form, path in reports.items() for word in (f"--{form}", path)]
    done = command(sunk, "--json", "-", "--verbose", *flags, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 1
    assert pairs_in(files_in(done.stdout)[0]) == [("intersecting", "Floor", "木箱")]
    assert "intersecting" in done.stderr and "\x1b" not in done.stderr
    assert all("Floor" in path.read_text("utf-8") for path in reports.values())


def test_clean_and_unchecked(tmp_path):
    floor(), box("Crate", at=(0, 0, 0.5))
    # A driver that Python runs makes bpy crash or hang at a normal exit.
    box("Lamp").driver_add("location", 2).driver.expression = "max([5, 6])"
    done = command(save(tmp_path / "clean.blend"))
    assert (done.returncode, done.stderr) == (0, "")
    box("Broken").data.vertices[0].co.x = nan
    done = command(save(tmp_path / "broken.blend"))
    assert done.returncode == 3 and "Broken" in done.stdout


def test_an_unreadable_file_is_one_line(tmp_path):
    (tmp_path / "junk.blend").write_text("junk")
    done = command(tmp_path / "junk.blend")
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert "junk.blend" in line and "not a .blend file" in line


def test_the_scene_then_the_file_then_the_flags(scene, sunk, tmp_path):
    settings.settings_of(scene).tolerance = 0.1
    save(sunk)
    config = tmp_path / "strict.toml"
    config.write_text("version = 1\ntolerance = 0.01")
    assert status_here(sunk) == 0
    assert status_here(sunk, "--config", config) == 1
    assert status_here(sunk, "--config", config, "--tolerance", "0.2") == 0


def test_a_baseline_holds_in_another_checkout_until_a_fault_grows(sunk, tmp_path):
    assert command(sunk.name, "--write-baseline", "known.json", cwd=sunk.parent).returncode == 0
    checkout = sunk.parent.rename(tmp_path / "elsewhere")
    words = checkout, "--baseline", checkout / "known.json"
    assert (status_here(checkout), status_here(*words)) == (1, 0)
    bpy.data.objects["木箱"].location.z -= 0.1
    save(checkout / sunk.name)
    assert status_here(*words) == 1


def test_a_baseline_never_replaces_another_kind_of_file(sunk, tmp_path):
    taken = tmp_path / "notes.txt"
    taken.write_text("mine")
    done = command(sunk, "--write-baseline", taken)
    assert (done.returncode, done.stdout) == (2, "") and "notes.txt" in done.stderr
    assert taken.read_text() == "mine"


def test_a_report_that_fails_late_spares_the_others(sunk, tmp_path):
    done = command(sunk, "--json", "/dev/full", "--csv", tmp_path / "report.csv")
    assert done.returncode == 2 and "/dev/full" in done.stderr
    assert "intersecting" in (tmp_path / "report.csv").read_text("utf-8")


def test_the_demo_is_swept():
    done = command("--demo")
    assert done.returncode == 1 and "tunneling" in done.stdout and "duplicate" in done.stdout
