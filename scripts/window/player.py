"""Runs inside Blender: plays each `step_*` generator of a scenario, a pause at a time, and then quits."""

import json
import os
import runpy
import sys
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

SECONDS = 500  # For a whole scenario.
TICK_SECONDS = 0.02


def play(scenario: str, record: Path, user: Any) -> Iterator[None]:
    failures: dict[str, str | None] = {}
    for name, step in runpy.run_path(scenario).items():
        if name.startswith("step_"):
            try:
                yield from step(user)
                failures[name] = None
            except Exception:
                failures[name] = traceback.format_exc()
                user.photograph(name)
            record.write_text(json.dumps(failures), encoding="utf-8")


def main() -> None:
    sys.dont_write_bytecode = True
    scenario, record, screen, output = sys.argv[sys.argv.index("--") + 1 :]
    sys.path[:0] = str(Path(__file__).parents[1]), str(Path(scenario).parent)
    from window.user import User

    steps = play(scenario, Path(record), User(Path(screen), Path(output)))
    deadline = time.monotonic() + SECONDS

    def tick() -> float | None:
        try:
            if time.monotonic() > deadline:
                raise TimeoutError(f"The scenario took more than {SECONDS} s")
            next(steps)
        except StopIteration:
            bpy.ops.wm.quit_blender()
            return None
        except BaseException:
            # Blender would stay open for ever.
            traceback.print_exc()
            sys.stderr.flush()
            os._exit(1)
        return TICK_SECONDS

    bpy.app.timers.register(tick, first_interval=TICK_SECONDS, persistent=True)


if __name__ == "__main__":
    main()
