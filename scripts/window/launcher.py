"""Builds the extension, installs it in a profile of its own, and plays a scenario in a window under Xvfb."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OLDEST_VERSION = 4, 2
SCREEN = 1280, 900
SECONDS = 600  # For one run of Blender. The launcher in scripts/ builds its Blender on the first.
INSTALL = """
import bpy, os
bpy.ops.extensions.package_install_files(filepath=os.environ["ZIP"], repo="user_default", enable_on_install=True)
preferences = bpy.context.preferences
preferences.view.show_splash = False
preferences.view.smooth_view = 0
preferences.view.show_tooltips = False
preferences.system.viewport_aa = "FXAA"
bpy.ops.wm.save_userpref()
"""


class NoWindowError(RuntimeError):
    """This machine cannot show a Blender window."""


@dataclass(frozen=True)
class Playback:
    failures: dict[str, str | None]  # For each step that ran, its traceback if it failed.
    log: str
    status: int


def find_blender() -> str:
    """`$BLENDER`, or else a recent `blender` on the path."""
    if not shutil.which("Xvfb"):
        raise NoWindowError("Xvfb is not installed")
    named = os.environ.get("BLENDER") or "blender"
    found = shutil.which(named)
    if found is None:
        raise NoWindowError(f"There is no {named}: set BLENDER to a Blender executable")
    banner = subprocess.run([found, "--version"], capture_output=True, text=True, timeout=SECONDS, check=False).stdout
    version = re.search(r"Blender (\d+)\.(\d+)", banner)
    if not version or tuple(map(int, version.groups())) < OLDEST_VERSION:
        raise NoWindowError(f"{found} is not Blender 4.2 or later: set BLENDER to one that is")
    return str(Path(found).absolute())


class Blender:
    """An executable with the built zip installed in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.executable = find_blender()
        self.archive = folder / "collision_check.zip"
        self.environment = os.environ | {"BLENDER_USER_RESOURCES": str(folder / "profile"), "ZIP": str(self.archive)}
        # A Wayland session would take the window away from Xvfb.
        self.environment["WAYLAND_DISPLAY"] = ""
        (folder / "profile").mkdir(exist_ok=True)
        for words in (
            ("--command", "extension", "build", "--source-dir", str(ROOT), "--output-filepath", str(self.archive)),
            ("--background", "--python-exit-code", "1", "--python-expr", INSTALL),
        ):
            done = self.run(*words)
            if done.returncode:
                raise RuntimeError(f"Could not install the extension:\n{done.stdout}")

    def run(self, *words: str, **environment: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.executable, *words],
            env=self.environment | environment,
            cwd=ROOT,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=SECONDS,
            check=False,
        )

    def play(self, scenario: Path, output: Path, *, screen: tuple[int, int] = SCREEN) -> Playback:
        """Run the scenario's `step_*` generators in order. Pictures and other files go to `output`."""
        with tempfile.TemporaryDirectory() as scratch, _display(screen, scratch) as display:
            record = Path(scratch, "steps.json")
            done = self.run(
                *("--enable-event-simulate", "--window-geometry", "0", "0", *map(str, screen)),
                *("--python-exit-code", "1", "--python", str(Path(__file__).with_name("player.py"))),
                *("--", str(scenario), str(record), str(Path(scratch, "Xvfb_screen0")), str(output)),
                DISPLAY=display,
            )
            failures = json.loads(record.read_text(encoding="utf-8")) if record.exists() else {}
        return Playback(failures, done.stdout, done.returncode)


@contextmanager
def _display(screen: tuple[int, int], folder: str) -> Iterator[str]:
    """A virtual screen whose pixels are a file in `folder`. Blender's own screenshots of one are black."""
    size = f"{screen[0]}x{screen[1]}x24"
    words = "Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-nocursor", "-screen", "0", size, "-fbdir", folder
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout is not None
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()
