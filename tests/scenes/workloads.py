"""The benchmark levels. A scale of 10 gives ten times as many objects at the same density."""

import itertools
import sys
from math import pi, sqrt

import bpy
import numpy as np

from scenes.kit import add, animate, ball, blocks, box, scattered, sheet


def detached(obj):
    data = obj.data
    bpy.data.objects.remove(obj)
    return data


def reshape(data, change):
    points = np.empty(len(data.vertices) * 3)
    data.vertices.foreach_get("co", points)
    data.vertices.foreach_set("co", change(points.reshape(-1, 3)).ravel())
    data.update()
    return data


def rock(rng, subdivisions):
    coarse, fine = rng.normal(size=(2, 3))

    def lumpy(p):
        return p * (1 + 0.25 * np.sin(3 * p @ coarse) + 0.1 * np.sin(7 * p @ fine))[:, None]

    return reshape(detached(ball("Rock", 1, subdivisions=subdivisions)), lumpy)


def strew(rng, meshes, count):
    """Rocks half sunk in rolling terrain. Returns the terrain's width."""
    width = 4 * sqrt(count)
    for i in range(count):
        obj = add(f"Rock{i}", meshes[i % len(meshes)], (*rng.uniform(-width / 2, width / 2, 2), rng.uniform(0, 2)))
        obj.rotation_euler, obj.scale = rng.uniform(0, 2 * pi, 3), rng.uniform(0.6, 1.2, 3)
    terrain = sheet("Terrain", width, cuts=int(width))
    reshape(terrain.data, lambda p: p + np.outer(0.5 * np.sin(p[:, 0] / 3) * np.cos(p[:, 1] / 4), (0, 0, 1)))
    return width


def kit(rng, scale):
    """Some 4,000 linked copies of concave pieces snapped to a grid, with props. Few are faults."""
    cuts = np.linspace(-2, 2, 9)
    grate = [(i, j, 0) for i in (1, 3, 5) for j in (1, 6)]
    tile = detached(blocks("Tile", cuts, cuts, (-0.25, 0), grate))
    windows = [(i, 0, k) for i in (1, 3, 4, 6) for k in (2, 3)]
    wall = detached(blocks("Wall", cuts * 0.875, (-0.125, 0.125), np.linspace(0, 3, 7), windows))
    legs = (-0.6, -0.5, 0.5, 0.6)
    under = [(i, j, 0) for i in range(3) for j in range(3) if 1 in (i, j)]
    props = [
        detached(blocks("Table", legs, legs, (0, 0.7, 0.8), under)),
        detached(blocks("Crate", (0, 1), (0, 1), (0, 1))),
    ]
    for x, y in itertools.product(4.0 * np.arange(round(32 * sqrt(scale))), repeat=2):
        add(f"Tile{x}_{y}", tile, (x, y, 0))
        add(f"WallA{x}_{y}", wall, (x, y + 2, 0))
        add(f"WallB{x}_{y}", wall, (x + 2, y, 0)).rotation_euler.z = pi / 2
        at = (x + rng.uniform(-0.7, 0.7), y + rng.uniform(-0.7, 0.7), -0.03 * (rng.random() < 0.03))
        add(f"Prop{x}_{y}", props[rng.integers(2)], at).rotation_euler.z = rng.uniform(0, 2 * pi)


def scatter(rng, scale):
    """2,000 linked copies of 40 rocks, 4.4 million triangles."""
    strew(rng, [rock(rng, 3 + i % 3) for i in range(40)], 2000 * scale)


def unique(rng, scale):
    """1,000 rocks that share no mesh, 0.8 million triangles."""
    strew(rng, [rock(rng, 3 + i % 2) for i in range(1000 * scale)], 1000 * scale)


def sweep(rng, scale):
    """30 tumbling drones and 10 fast bullets among 500 rocks, over 250 frames."""
    meshes = [rock(rng, 3 + i % 2) for i in range(10)]
    width = strew(rng, meshes, 500 * scale)
    for i in range(40 * scale):
        fast = i % 4 == 0
        obj = box(f"Bullet{i}", (0.05,) * 3) if fast else add(f"Drone{i}", meshes[i % 10])
        home, reach = rng.uniform(-width / 2, width / 2, 2), 30 if fast else 8
        frames = range(1, 252, 10 if fast else 50)
        path = {f: (*(home + rng.uniform(-reach, reach, 2)), rng.uniform(1.5, 6)) for f in frames}
        animate(obj, "location", path, "LINEAR" if fast else "BEZIER")
        animate(obj, "rotation_euler", {1: (0, 0, 0), 250: tuple(rng.uniform(-9, 9, 3))})


def instances(rng, scale):
    """10,000 geometry-nodes pebbles on one terrain."""
    width = strew(rng, [rock(rng, 3)], 100 * scale)
    pebble = add("Pebble", reshape(rock(rng, 2), lambda p: p * 0.1))
    pebble.hide_set(True)
    spots = rng.uniform(-width / 2, width / 2, (10_000 * scale, 3)) * (1, 1, 1 / width)
    scattered("Pebbles", spots.tolist(), pebble)


def quiet(rng, scale):
    """Over 1,000 frames, a lift and a patrol meet nothing, and one bullet tunnels."""
    strew(rng, [rock(rng, 3)], 100)
    last = bpy.context.scene.frame_end = 1000 * scale
    animate(box("Lift"), "location", {f: (0, 0, 10 + 5 * (f % 200 > 1)) for f in range(1, last, 100)}, "BEZIER")
    animate(box("Patrol"), "location", {1: (-20, 5, 8), last: (20, 5, 8)})
    box("Wall", (0.1, 4, 4), (0, -10, 10))
    animate(box("Bullet", (0.1,) * 3), "location", {500: (-44.3, -10, 10), 510: (55.7, -10, 10)})


def terrain(rng, scale):
    """1,000 crates rest on one ground of 100,000 triangles, and a few are sunk in it."""
    width = 100 * sqrt(scale)
    sheet("Ground", width, cuts=round(224 * sqrt(scale))).rotation_euler.z = 0.3
    crate = detached(box("Crate"))
    for i in range(1000 * scale):
        add(f"Crate{i}", crate, (*rng.uniform(-width / 3, width / 3, 2), 0.5 - 0.1 * (i % 50 == 0)))


def corridors(rng, scale):
    """1,000 rings, end to end, along each axis."""
    cuts = (-1, -0.8, 0.8, 1)
    ring = detached(blocks("Ring", cuts, cuts, (0, 0.125), [(1, 1, 0)]))
    for axis, turn in enumerate([(0, pi / 2, 0), (-pi / 2, 0, 0), (0, 0, 0)]):
        for i in range(1000 * scale):
            add(f"Ring{axis}_{i}", ring, np.eye(3)[axis] * (2 + i / 8 - 0.01 * (i % 500 == 1))).rotation_euler = turn


def giants(rng, scale):
    """Two rings of 100,000 triangles each run through each other."""
    cuts = round(224 * sqrt(scale))

    def ring(p):
        u, v = 2 * pi * (np.round((p[:, :2].T + 0.5) * cuts) % cuts) / cuts
        return np.c_[(3 + np.cos(v)) * np.cos(u), (3 + np.cos(v)) * np.sin(u), np.sin(v)]

    for i in range(2):
        obj = sheet(f"Giant{i}", 1, (4.5 * i, 0, 0), cuts)
        obj.rotation_euler.x = 1.3 * i
        reshape(obj.data, ring)


def grids(rng, scale):
    """Two sheets of 20,000 triangles each lie in one plane."""
    for i in range(2):
        sheet(f"Grid{i}", 20, (0.37 * i, 0, 0), round(100 * sqrt(scale))).rotation_euler.z = 0.4 * i


def pile(rng, scale):
    """500 copies of a crate in one place."""
    crate = detached(box("Crate"))
    for i in range(500 * scale):
        add(f"Crate{i}", crate)


WORKLOADS = kit, scatter, unique, sweep, terrain, corridors, giants, grids, instances, quiet, pile

if __name__ == "__main__":
    name, scale, path = sys.argv[1:]
    bpy.ops.wm.read_factory_settings(use_empty=True)
    next(build for build in WORKLOADS if build.__name__ == name)(np.random.default_rng(0), int(scale))
    bpy.ops.wm.save_as_mainfile(filepath=path)
