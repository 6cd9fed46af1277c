"""Compare `vertex_face_impact` and `edge_edge_impact` with Tight Inclusion (`pip install ipctk`).

    python scripts/benchmarks/feature_impacts.py [QUERIES.npz] [--count N]

A file holds `vertex_face` and `edge_edge`, each (n, 8, 3), and their answers `vertex_face_hit` and
`edge_edge_hit`. Without one, hits and near misses with known answers are generated.
"""

import argparse
import importlib
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from collision_check import core
from collision_check.core.base.arrays import Bools, Floats

KINDS = "vertex_face", "edge_edge"


def generate(kind: str, count: int, rng: np.random.Generator) -> tuple[Floats, Bools]:
    """One feature drops on to the other's plane over a point of it, and stops beyond the plane or just short."""
    points = rng.integers(-64, 65, (count, 4, 3)) / 64 * (1, 1, 0)
    if kind == "vertex_face":
        moving = 1
        points[:, 0] = (2 * points[:, 1] + points[:, 2] + points[:, 3]) / 4
    else:
        moving = 2
        points[:, 1] = points[:, 2] + points[:, 3] - points[:, 0]
    hit = rng.random(count) < 0.5
    queries = np.concatenate([points, points], axis=1)
    queries[:, :moving, 2] = 1
    queries[:, 4 : 4 + moving, 2] = (np.where(hit, -1, 1) * 2.0 ** -rng.integers(1, 25, count))[:, None]
    # A shear in sixteenths keeps every coordinate exact.
    return queries @ (np.eye(3) + np.tril(rng.integers(-16, 17, (count, 3, 3)) / 16, -1)), hit


def ours(kind: str, queries: Floats) -> Bools:
    impact = core.vertex_face_impact if kind == "vertex_face" else core.edge_edge_impact
    return np.isfinite(impact(queries))


def tight_inclusion(kind: str, queries: Floats) -> Bools:
    """With the settings of its paper: a tolerance of 1e-6 and at most a million iterations."""
    peer = importlib.import_module("ipctk").tight_inclusion
    impact = peer.point_triangle_ccd if kind == "vertex_face" else peer.edge_edge_ccd
    return np.array([impact(*query, tolerance=1e-6, max_iterations=1_000_000)[0] for query in queries])


def measure(name: str, solve: Callable[[str, Floats], Bools], cases: Mapping[str, tuple[Floats, Bools]]) -> float:
    began = time.process_time()
    found = np.concatenate([solve(kind, queries) for kind, (queries, _) in cases.items()])
    micros = (time.process_time() - began) / len(found) * 1e6
    truth = np.concatenate([hit for _, hit in cases.values()])
    print(
        f"{name:16} {(truth & ~found).sum()} of {truth.sum()} hits missed, "
        f"{(found & ~truth).sum()} of {(~truth).sum()} misses called hits, {micros:.1f} us of CPU a query"
    )
    return micros


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("queries", nargs="?", type=Path)
    parser.add_argument("--count", type=int, default=1000, help="queries of each kind to generate")
    arguments = parser.parse_args()
    try:
        importlib.import_module("ipctk")
    except ImportError:
        parser.error("Tight Inclusion is not installed: pip install ipctk")
    if arguments.queries:
        with np.load(arguments.queries) as stored:
            cases = {kind: (stored[kind], stored[f"{kind}_hit"]) for kind in KINDS}
    else:
        rng = np.random.default_rng(1)
        cases = {kind: generate(kind, arguments.count, rng) for kind in KINDS}
    ratio = measure("Collision Check", ours, cases) / measure("Tight Inclusion", tight_inclusion, cases)
    print(f"Time ratio: {ratio:.4f}")


if __name__ == "__main__":
    main()
