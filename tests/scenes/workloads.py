"""The benchmark levels. A scale of 10 gives ten times as many objects at the same density."""

import itertools
import sys
from math import pi, sin, sqrt

import bpy
import numpy as np

from scenes.kit import add, animate, ball, blocks, box, cylinder, floor, mesh, rigid, scattered, sheet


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


def forest(rng, scale):
    """100 trees of 3,000 leaf cards each, whose crowns interlock."""
    middles, (u, v) = rng.normal(size=(3000, 1, 3)), 0.15 * rng.normal(size=(2, 3000, 1, 3))
    cards = middles + u * np.array([[-1], [1], [1], [-1]]) + v * np.array([[-1], [-1], [1], [1]])
    crown = detached(mesh("Tree", cards.reshape(-1, 3).tolist(), np.arange(12000).reshape(-1, 4).tolist()))
    for x, y in itertools.product(3.0 * np.arange(round(10 * sqrt(scale))), repeat=2):
        add(f"Tree{x}_{y}", crown, (x, y, 0)).rotation_euler.z = rng.uniform(0, 2 * pi)


def cables(rng, scale):
    """30 bundles of 100 thin cables, which run diagonally in their own mesh, and cross each other in pairs."""
    angles = np.arange(6) * pi / 3
    across = np.array([[1, -1, 0], [1, 1, -2]]) / np.sqrt([[2], [6]])
    ring = 0.004 * np.c_[np.cos(angles), np.sin(angles)] @ across
    ends = rng.uniform(-0.2, 0.2, (100, 2, 1, 2)) @ across + np.array([-2, 2])[:, None, None] + ring
    sides = [
        (12 * c + k, 12 * c + (k + 1) % 6, 12 * c + 6 + (k + 1) % 6, 12 * c + 6 + k)
        for c in range(100)
        for k in range(6)
    ]
    bundle = detached(mesh("Cables", ends.reshape(-1, 3).tolist(), sides))
    for i in range(30 * scale):
        add(f"Cables{i}", bundle, (0.3 * i, 0, 0)).rotation_euler.z = rng.uniform(-0.3, 0.3)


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


def copies(rng, scale):
    """500 copies of a crate in one place."""
    crate = detached(box("Crate"))
    for i in range(500 * scale):
        add(f"Crate{i}", crate)


# Each limb is a tube through three joints, with a radius at each, and has two bones.
LIMBS = {
    "Body": ([(0, 0, 0.85), (0, 0, 1.35), (0, 0, 1.8)], (0.12, 0.17, 0.08)),
    "LegL": ([(0.1, 0, 0.95), (0.11, 0, 0.5), (0.11, 0, 0)], (0.08, 0.06, 0.05)),
    "LegR": ([(-0.1, 0, 0.95), (-0.11, 0, 0.5), (-0.11, 0, 0)], (0.08, 0.06, 0.05)),
    "ArmL": ([(0.15, 0, 1.5), (0.3, 0, 1.2), (0.33, 0, 0.9)], (0.05, 0.045, 0.035)),
    "ArmR": ([(-0.15, 0, 1.5), (-0.3, 0, 1.2), (-0.33, 0, 0.9)], (0.05, 0.045, 0.035)),
}


def skeleton():
    """It runs on the spot, a stride every 20 frames, baked on every frame."""
    rig = add("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for name, (joints, _) in LIMBS.items():
        for i in range(2):
            bone = rig.data.edit_bones.new(f"{name}{i}")
            bone.head, bone.tail = joints[i : i + 2]
            bone.parent = rig.data.edit_bones.get(f"{name}0" if i else "Body0") if bone.name != "Body0" else None
    bpy.ops.object.mode_set(mode="OBJECT")
    phases = {frame: 2 * pi * frame / 20 for frame in range(1, bpy.context.scene.frame_end + 1)}
    for bone in rig.pose.bones:
        side = pi * (bone.name[:4] in ("LegL", "ArmR"))
        swing, bent = (0.08, 0) if "Body" in bone.name else (0.4, 0.4) if bone.name.endswith("1") else (0.7, 0)
        bone.rotation_mode = "XYZ"
        animate(bone, "rotation_euler", {f: (bent + swing * sin(p + side + 2 * bent), 0, 0) for f, p in phases.items()})
    animate(rig, "location", {f: (0, 0, -0.05 + 0.04 * sin(2 * p)) for f, p in phases.items()})
    return rig


def skinned(name, rig, limbs, rings, sides, extent=(0, 1), offset=None):
    """Closed tubes around the limbs. With an `offset` they are open, and that much wider."""
    along, around = np.linspace(*extent, rings), 2 * pi * np.arange(sides) / sides
    points, faces = [], []
    for joints, radii in (LIMBS[limb] for limb in limbs):
        centres = np.transpose([np.interp(along, (0, 0.5, 1), axis) for axis in np.transpose(joints)])
        widths = np.interp(along, (0, 0.5, 1), radii) + (offset or 0)
        circle = np.c_[np.cos(around), np.sin(around) * np.sign(joints[2][2] - joints[0][2]), 0 * around]
        grid = len(points) + np.arange(rings * sides).reshape(rings, sides)
        turned = np.roll(grid, -1, axis=1)
        points += (centres[:, None] + widths[:, None, None] * circle).reshape(-1, 3).tolist()
        faces += np.stack([grid[:-1], turned[:-1], turned[1:], grid[1:]], axis=2).reshape(-1, 4).tolist()
        faces += [] if offset else [grid[0, ::-1].tolist(), grid[-1].tolist()]
    obj = mesh(name, points, faces)
    for number, limb in enumerate(limbs):
        groups = [obj.vertex_groups.new(name=f"{limb}{i}") for i in range(2)]
        for ring, weight in enumerate(np.clip(5 * along - 2, 0, 1), number * rings):
            for group, own in zip(groups, (1 - weight, weight), strict=True):
                group.add(range(ring * sides, (ring + 1) * sides), own, "REPLACE")
    obj.modifiers.new("Skin", "ARMATURE").object = rig
    return obj


def runner(rng, scale):
    """A skinned character of 14,000 triangles runs on a floor, past a crate, for 50 frames."""
    bpy.context.scene.frame_end = 50 * scale
    skinned("Runner", skeleton(), LIMBS, 44, 32)
    floor(), box("Crate", (0.4,) * 3, (rng.uniform(-0.1, 0.1), -0.7, 0.2))


def shirt(rng, scale):
    """That character runs for 50 frames in a shirt of 3,500 triangles, 8 mm from its skin, that it pokes through."""
    bpy.context.scene.frame_end = 50 * scale
    rig = skeleton()
    skinned("Runner", rig, LIMBS, 44, 32)
    skinned("Shirt", rig, ("Body", "ArmL", "ArmR"), 25, 24, (0.15, 0.7), 0.008)


def pile(rng, scale):
    """100 rigid-body boxes fall in a heap, for 100 frames."""
    rigid(box("Floor", (60, 60, 1), (0, 0, -0.5)), "CONVEX_HULL")
    for i in range(100 * scale):
        crate = box(f"Box{i}", (0.5,) * 3, (i % 5 * 0.9, i // 5 % 5 * 0.9, 0.6 + i // 25 * 0.9))
        crate.rotation_euler = rng.uniform(0, 3, 3)
        rigid(crate, "CONVEX_HULL").rigid_body.type = "ACTIVE"
    bpy.context.scene.frame_end = bpy.context.scene.rigidbody_world.point_cache.frame_end = 100
    bpy.ops.ptcache.bake_all()


def shaft(rng, scale):
    """A 64-sided shaft spins in its bearing, with 3 mm of play, for 25 frames. Nothing touches."""
    cylinder("Bearing", 0.103, 0.2, sides=64, caps=False).modifiers.new("Solidify", "SOLIDIFY").offset = 1
    last = bpy.context.scene.frame_end = 25 * scale
    turns = {1: (0, 0, 0), last: (0, 0, rng.uniform(1.9, 2.1) * last)}
    animate(cylinder("Shaft", 0.1, 1, sides=64), "rotation_euler", turns)


def particles(rng, scale):
    """1,000 particles are born over 100 frames, and fall through a floor."""
    bpy.context.scene.frame_end = 100
    drop = ball("Drop", 1, subdivisions=1)
    drop.hide_set(True)
    box("Floor", (40 * sqrt(scale), 40 * sqrt(scale), 0.5), (0, 0, -0.25))
    cloud = sheet("Cloud", 20 * sqrt(scale), (0, 0, 5))
    cloud.show_instancer_for_viewport = False
    rain = cloud.modifiers.new("Rain", "PARTICLE_SYSTEM").particle_system.settings
    rain.count, rain.frame_end, rain.lifetime = 1000 * scale, 100, 100
    rain.render_type, rain.instance_object = "OBJECT", drop


SWEEPS = runner, shirt, pile, shaft, particles
WORKLOADS = (
    kit,
    scatter,
    unique,
    forest,
    cables,
    sweep,
    terrain,
    corridors,
    giants,
    grids,
    instances,
    quiet,
    copies,
    *SWEEPS,
)

if __name__ == "__main__":
    name, scale, path = sys.argv[1:]
    bpy.ops.wm.read_factory_settings(use_empty=True)
    next(build for build in WORKLOADS if build.__name__ == name)(np.random.default_rng(0), int(scale))
    bpy.ops.wm.save_as_mainfile(filepath=path)
