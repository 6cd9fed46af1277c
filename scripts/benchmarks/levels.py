"""Time whole checks against the BVHTree script, each in a process of its own. Needs bpy, on Linux or macOS.

python scripts/benchmarks/levels.py [--repeats N] [--folder DIR] [WORKLOAD, .blend or .glb...]
python scripts/benchmarks/levels.py --growth [WORKLOAD...]     # the same level at ten times the size

The workloads are in tests/scenes/workloads.py. Times are the least of the repeats, taken in turn.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
OURS = ["-c", "from collision_check.addon.batch.cli import console; console()"]
PEER = [str(HERE / "bvhtree_peer.py"), "--substeps", "8"]
SWEEPS = "runner", "shirt", "pile", "shaft", "particles"
COMPARED = "kit", "scatter", "unique", "forest", "cables", "sweep", *SWEEPS
GROWN = *COMPARED, "terrain", "corridors", "giants", "grids", "instances", "quiet", "copies"
SWEPT = *SWEEPS, "sweep", "quiet"
GROWTH = 10


class Run(NamedTuple):
    check: float  # From the loaded scene to the findings.
    process: float
    megabytes: float
    outcome: str


def built(name: str, scale: int, folder: Path) -> Path:
    path = folder.resolve() / f"{name}-{scale}.blend"
    if not path.exists():
        words = [sys.executable, "-m", "scenes.workloads", name, str(scale), str(path)]
        subprocess.run(words, cwd=HERE.parents[1] / "tests", stdout=subprocess.DEVNULL, check=True)
    return path


def run(program: list[str], level: Path, sweep: bool) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        words = [sys.executable, *program, str(level), "--json", str(report), *["--sweep"] * sweep]
        began = time.perf_counter()
        child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        entry = json.loads(report.read_text(encoding="utf-8"))["files"][0]
    megabytes = usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)
    return Run(entry["seconds"], seconds, megabytes, entry.get("error") or f"{len(entry['findings']):,} findings")


def in_turn(jobs: list[tuple[list[str], Path]], sweep: bool, repeats: int) -> list[Run]:
    rounds = [[run(program, level, sweep) for program, level in jobs] for _ in range(repeats)]
    return [min(runs)._replace(process=min(each.process for each in runs)) for runs in zip(*rounds, strict=True)]


def show(name: str, first: Run, second: Run) -> None:
    times = (
        f"{ours:.2f} / {other:.2f} s = " + (f"{ours / other:.2f}" if other else "-")
        for ours, other in zip(first[:2], second[:2], strict=True)
    )
    memory = f"{first.megabytes:,.0f} / {second.megabytes:,.0f} MB"
    print(f"{name:18}", *(f"{cell:26}" for cell in times), f"{memory:18}", first.outcome, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the built levels here, and reuse them")
    args = parser.parse_args()
    print(f"{'large / small' if args.growth else 'ours / peer':18} {'check':26} {'whole process':26} peak memory")
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name in args.names or (GROWN if args.growth else COMPARED):
            level = built(name, 1, folder) if name in GROWN else Path(name)
            jobs = (
                [(OURS, built(name, GROWTH, folder)), (OURS, level)] if args.growth else [(OURS, level), (PEER, level)]
            )
            show(Path(name).name, *in_turn(jobs, name in SWEPT, args.repeats))


if __name__ == "__main__":
    main()
