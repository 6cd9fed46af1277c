"""Time `core.decompose` beside CoACD, at an error of 5 cm, in processor seconds.

python scripts/benchmarks/decomposition.py PROPS.npz [NAME...]

The file holds each prop's triangles as an (n, 3, 3) array. CoACD (`pip install coacd`) is timed if it is installed.
"""

import importlib
import importlib.util
import statistics
import sys
import time

import numpy as np

from collision_check import core
from collision_check.core.base.arrays import Floats, Ints

ERROR = 0.05


def ours(vertices: Floats, triangles: Ints) -> int:
    return len(core.decompose(vertices, triangles, ERROR).pieces)


def peer(vertices: Floats, triangles: Ints) -> int:
    coacd = importlib.import_module("coacd")
    coacd.set_log_level("error")
    return len(coacd.run_coacd(coacd.Mesh(vertices, triangles), threshold=ERROR, real_metric=True, seed=0))


def main(path: str, *names: str) -> None:
    methods = {"decompose": ours} | ({"CoACD": peer} if importlib.util.find_spec("coacd") else {})
    props = np.load(path)
    runs: dict[str, list[tuple[int, float]]] = {label: [] for label in methods}
    for name in names or props:
        vertices, corners = np.unique(props[name].reshape(-1, 3).astype(float), axis=0, return_inverse=True)
        for label, method in methods.items():
            began = time.process_time()
            runs[label].append((method(vertices, corners.reshape(-1, 3)), time.process_time() - began))
            print("{:32} {:10} {:4} pieces {:7.2f} s".format(name, label, *runs[label][-1]), flush=True)
    for label, rows in runs.items():
        counts, seconds = zip(*rows, strict=True)
        print(
            f"{label}: {sum(counts)} pieces in {sum(seconds):.1f} s; the median is {statistics.median(seconds):.2f} s"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
