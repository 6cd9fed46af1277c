"""Files that crash or hang Blender, Ctrl-C, and a cluster that loses a worker."""

import signal
import subprocess
import time
from pathlib import Path

import bpy
import psutil
import pytest
from distributed import LocalCluster

from scenes.kit import box, floor
from support.checking import COMMAND, command, files_in, save

pytestmark = pytest.mark.usefixtures("scene")


def save_levels(folder, count):
    floor()
    crate = box("Crate")
    for number in range(count):
        crate.location.z = 0.49 - 0.01 * number
        save(folder / f"{number}.blend")


def save_with_script(path, source):
    script = bpy.data.texts.new("startup.py")
    script.write(f"import os, pathlib, time\n{source}")
    script.use_module = True
    save(path)
    bpy.data.texts.remove(script)


def sign_in(folder):
    """A script's line that leaves a file named for its process."""
    return f"pathlib.Path({str(folder)!r}, f'{{os.getpid()}}.pid').touch()\n"


def signed_in(folder, count):
    deadline = time.monotonic() + 90
    while len(names := list(Path(folder).glob("*.pid"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return [psutil.Process(int(name.stem)) for name in names]


def depths(files):
    return [round(entry["findings"][0]["depth"], 4) for entry in files if not entry["error"]]


def test_each_bad_file_is_one_error(tmp_path):
    save_levels(tmp_path, 2)
    (tmp_path / "0 corrupt.blend").write_text("junk")
    save_with_script(tmp_path / "0 crashes.blend", "os.abort()")
    save_with_script(tmp_path / "1 hangs.blend", "time.sleep(600)")
    done = command(tmp_path, "--run-scripts", "--timeout", 5, "--json", "-", cwd=tmp_path)
    files = files_in(done.stdout)
    assert done.returncode == 2 and depths(files) == [0.01, 0.02]
    errors = [entry["error"] for entry in files if entry["error"]]
    assert ["damaged" in errors[0], "crashed" in errors[1], errors[2:]] == [True, True, ["timed out after 5 s"]]
    assert "[5/5]" in done.stderr and "5 files" in done.stderr


def test_a_lone_file_that_crashes_blender_is_reported(tmp_path):
    save_with_script(tmp_path / "crashes.blend", "os.abort()")
    done = command("crashes.blend", "--run-scripts", "--json", "-", cwd=tmp_path)
    assert done.returncode == 2 and "crashed" in files_in(done.stdout)[0]["error"]
    assert "crashes.blend: error" in done.stderr


def test_the_report_does_not_depend_on_the_jobs(tmp_path):
    save_levels(tmp_path, 6)
    (tmp_path / "2 corrupt.blend").write_text("junk")
    reports = [files_in(command(tmp_path, "--jobs", jobs, "--json", "-").stdout) for jobs in (1, 2)]
    one, two = ([entry | {"seconds": 0} for entry in files] for files in reports)
    assert one == two and depths(one) == [0.01, 0.02, 0.03, 0.04, 0.05, 0.06]


@pytest.mark.parametrize(("stop", "flags"), [(signal.SIGINT, ["-j2"]), (signal.SIGTERM, ["-j2"]), (signal.SIGTERM, [])])
def test_an_interrupt_leaves_no_worker_and_the_old_report(tmp_path, stop, flags):
    save_with_script(tmp_path / "hangs.blend", sign_in(tmp_path) + "time.sleep(120)")
    report = tmp_path / "report.json"
    report.write_text("old")
    words = [*COMMAND, str(tmp_path), *flags, "--run-scripts", "--json", str(report)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run:
        signed_in(tmp_path, 1)
        workers = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(stop)
        messages = run.communicate(timeout=60)[1]
    assert run.returncode == 130 and "Traceback" not in messages
    assert workers and not any(worker.is_running() for worker in workers)
    assert report.read_text() == "old"


def test_a_cluster_that_loses_a_worker(tmp_path):
    save_levels(tmp_path, 1)
    (tmp_path / "corrupt.blend").write_text("junk")
    gate = tmp_path / "gate"
    wait = f"for _ in range(1200):\n    os.path.exists({str(gate)!r}) or time.sleep(0.1)"
    save_with_script(tmp_path / "0 slow.blend", sign_in(tmp_path) + wait)
    size = {"n_workers": 2, "threads_per_worker": 1, "local_directory": tmp_path / ".dask"}
    with LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50, **size) as cluster:
        words = [*COMMAND, str(tmp_path), "--run-scripts", "--scheduler", cluster.scheduler_address, "--json", "-"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as run:
            (blender,) = signed_in(tmp_path, 1)
            lost = blender.parent()
            assert lost in psutil.Process().children(recursive=True)
            lost.kill()
            blender.kill()
            gate.touch()
            files = files_in(run.communicate(timeout=120)[0])
    assert run.returncode == 2 and depths(files) == [0.01, 0.01]
    assert len(list(tmp_path.glob("*.pid"))) == 2
