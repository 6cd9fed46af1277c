"""Skips what the machine cannot run, except under CI, and leaves bpy without crashing."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

BLENDER_TESTS = Path(__file__).parent / "blender"
HAS_BPY = importlib.util.find_spec("bpy") is not None and importlib.util.find_spec("bpy").origin is not None
EXIT_STATUS = pytest.StashKey[int]()


def pytest_ignore_collect(collection_path):
    return True if collection_path == BLENDER_TESTS and not HAS_BPY else None


def pytest_report_header():
    return None if HAS_BPY else "bpy is not installed: tests/blender is left out"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skipped test is a failure under CI: {report.longrepr}"
    return report


def pytest_sessionfinish(session, exitstatus):
    session.config.stash[EXIT_STATUS] = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    # bpy 4.2 crashes and 4.5 hangs at interpreter exit once a driver has run or a class is registered.
    if "bpy" in sys.modules and EXIT_STATUS in config.stash and not hasattr(config, "workerinput"):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(config.stash[EXIT_STATUS])
