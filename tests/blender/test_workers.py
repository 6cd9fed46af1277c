"""Files that crash or hang Blender, Ctrl-C, locked files, and clusters whose workers fail."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import bpy
import psutil
import pytest
from distributed import Client, LocalCluster
from distributed.core import Status

from collision_check.addon.batch import cluster as clusters
from collision_check.addon.batch import pool
from collision_check.addon.batch.jobs import Job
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


# Asks for 12 GB, with 1 GB to spare.
EXHAUST = """import bpy, resource
used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, used + 2**30))
huge = bpy.data.meshes.new("Huge")
huge.vertices.add(10**9)
huge.transform([[2, 0, 0, 0], [0, 2, 0, 0], [0, 0, 2, 0], [0, 0, 0, 1]])  # Blender 5 crashes only on using it.
"""


@pytest.mark.skipif(sys.platform != "linux", reason="limits memory in Linux's way")
@pytest.mark.parametrize(("script", "flags"), [(EXHAUST, []), (EXHAUST, ["-j1"]), ("os.kill(os.getpid(), 9)", [])])
def test_running_out_of_memory_is_said_in_words_and_a_pipe_keeps_chinese(tmp_path, script, flags):
    save_with_script(tmp_path / "码头.blend", script)
    done = command("码头.blend", "--run-scripts", *flags, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 2 and re.search("码头.blend: error: Blender .*ran out of memory", done.stderr)


def jobs_for(folder, **values):
    return [Job(name=path.name, source=path, **values) for path in sorted(folder.glob("*.blend"))]


def test_a_locked_file_costs_one_level_at_most(tmp_path, monkeypatch):
    """As under a virus scanner on Windows: nothing can be deleted, one result is locked briefly, and one for good."""
    save_levels(tmp_path, 3)
    locks, read = {"outcome-1.pickle": 3, "outcome-3.pickle": 10**9}, Path.read_bytes

    def refuse(path):
        raise PermissionError(13, "The file is being used by another process", str(path))

    def read_unless_locked(path):
        locks[path.name] = locks.get(path.name, 0) - 1
        return refuse(path) if locks[path.name] >= 0 else read(path)

    monkeypatch.setattr(pool, "LOCKED_SECONDS", 1.0)
    monkeypatch.setattr(Path, "read_bytes", read_unless_locked)
    monkeypatch.setattr(Path, "unlink", refuse)
    files = [outcome.record for _, outcome in pool.run_in_workers(jobs_for(tmp_path), 1)]
    assert depths(files) == [0.01, 0.02] and "used by another process" in files[2]["error"]


def test_paused_workers_do_not_hold_the_run(tmp_path, monkeypatch):
    save_levels(tmp_path, 1)
    local = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    local |= {"host": "127.0.0.1", "protocol": "tcp://", "processes": False, "local_directory": tmp_path / ".dask"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, silence_logs=50, **local) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        first, second = cluster.workers.values()

        def set_status(worker, status):
            client.run(lambda dask_worker: setattr(dask_worker, "status", status), workers=[worker.address])
            while cluster.scheduler.workers[worker.address].status != status:
                time.sleep(0.01)

        # The first worker is given the file, and is paused before it begins. Work stealing would hide that.
        client.sync(cluster.scheduler.extensions["stealing"].stop)
        set_status(second, Status.paused)
        first.state.running = False
        attend = clusters._Batch.attend

        def pause_then_attend(batch):
            while not first.state.ready:
                time.sleep(0.01)
            set_status(first, Status.paused)
            set_status(second, Status.running)
            monkeypatch.undo()
            return attend(batch)

        monkeypatch.setattr(clusters._Batch, "attend", pause_then_attend)
        ((_, outcome),) = clusters.run_on_cluster(jobs_for(tmp_path), cluster.scheduler_address)
        assert depths([outcome.record]) == [0.01]

        set_status(second, Status.paused)
        ((_, outcome),) = clusters.run_on_cluster(jobs_for(tmp_path, timeout=1), cluster.scheduler_address)
        assert outcome.record["error"].startswith("timed out after 1 s: every Dask worker is paused for lack of memory")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def test_the_manuals_cluster_stays_off_the_network_and_a_missing_package_is_named(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "batch.md").read_text("utf-8")
    port = free_port()
    lines = re.findall("^(dask .*) &$", manual.replace("8786", port).replace("8787", "0"), re.MULTILINE)
    (tmp_path / "collision_check.py").write_text("raise ModuleNotFoundError(\"No module named 'collision_check'\")")
    bare = os.environ | {"PYTHONPATH": str(tmp_path), "DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
    with ExitStack() as stack:
        started = []
        for line in lines:
            words = [sys.executable, "-m", *line.split(), *["--no-nanny"] * ("worker" in line)]
            started.append(
                stack.enter_context(subprocess.Popen(words, env=bare, cwd=tmp_path, stderr=subprocess.DEVNULL))
            )
            stack.callback(started[-1].kill)
        stack.enter_context(Client(f"tcp://127.0.0.1:{port}", timeout=90, set_as_default=False)).wait_for_workers(1, 90)
        sockets = [each for process in started for each in psutil.Process(process.pid).net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        ((_, outcome),) = clusters.run_on_cluster([Job(name="a", source=tmp_path)], f"tcp://127.0.0.1:{port}")
    assert outcome.record["error"].startswith("a Dask worker does not have this release of Collision Check (No module")
