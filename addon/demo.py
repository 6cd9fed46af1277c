"""A small courtyard and a walled garden, with one fault for each check to find, and many pieces that only touch."""

import itertools
from collections.abc import Iterable, Sequence
from math import radians

import bpy

Vector = Sequence[float]
Cell = tuple[int, int, int]

COLOURS = {
    "Flagstone": (0.42, 0.44, 0.46),
    "Slate": (0.30, 0.33, 0.37),
    "Plaster": (0.72, 0.66, 0.54),
    "Stone": (0.36, 0.34, 0.31),
    "Pine": (0.52, 0.33, 0.15),
    "Paint": (0.10, 0.26, 0.30),
    "Straw": (0.70, 0.58, 0.26),
    "Iron": (0.06, 0.06, 0.07),
}
LAST_FRAME = 48


def build_demo(scene: bpy.types.Scene) -> None:
    """Add the demo level to a scene, which need not be the active one, and set its frame range."""
    scene.frame_start, scene.frame_end = 1, LAST_FRAME
    scene.render.fps, scene.render.fps_base = 24, 1
    builder = _Builder(scene)
    _lay_floor(builder)
    _raise_walls(builder)
    _place_props(builder)
    _hang_door(builder)
    _fire_bullet(builder)
    _enclose_garden(builder)
    _add_colliders(builder)
    scene.frame_set(1)


class _Builder:
    def __init__(self, scene: bpy.types.Scene) -> None:
        self._scene = scene
        self._collection = scene.collection
        self.placed: dict[str, list[bpy.types.Object]] = {}  # By the name that was asked for.
        self._materials = {name: _material(name, colour) for name, colour in COLOURS.items()}

    def start_collection(self, name: str) -> bpy.types.Collection:
        self._collection = bpy.data.collections.new(name)
        self._scene.collection.children.link(self._collection)
        return self._collection

    def piece(self, name: str, colour: str, *cuts: Vector, without: Iterable[Cell] = ()) -> bpy.types.Mesh:
        """The outer skin of a block that is cut along x, y and z, less some of its cells."""
        cells = set(itertools.product(*(range(len(axis) - 1) for axis in cuts))) - set(without)
        corners: dict[tuple[int, ...], int] = {}
        faces = [[corners.setdefault(corner, len(corners)) for corner in face] for face in _skin(cells)]
        mesh = bpy.data.meshes.new(name)
        mesh.from_pydata([[axis[i] for axis, i in zip(cuts, corner, strict=True)] for corner in corners], [], faces)
        mesh.materials.append(self._materials[colour])
        return mesh

    def place(self, name: str, mesh: bpy.types.Mesh | None, at: Vector, degrees: float = 0) -> bpy.types.Object:
        obj = bpy.data.objects.new(name, mesh)
        obj.location = at
        obj.rotation_euler.z = radians(degrees)
        self._collection.objects.link(obj)
        self.placed.setdefault(name, []).append(obj)
        return obj


def _material(name: str, colour: Vector) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    material.diffuse_color = (*colour, 1)
    material.roughness = 0.8
    # From Blender 5 on, a new material has nodes, and their names may be translated.
    for node in material.node_tree.nodes if material.node_tree else ():
        if isinstance(node, bpy.types.ShaderNodeBsdfPrincipled):
            node.inputs[0].default_value = (*colour, 1)  # type: ignore[index]
    return material


def _skin(cells: set[tuple[int, ...]]) -> Iterable[list[tuple[int, ...]]]:
    for cell, axis, side in itertools.product(sorted(cells), range(3), (0, 1)):
        if _stepped(cell, axis, 2 * side - 1) not in cells:
            base, across, along = _stepped(cell, axis, side), (axis + 1) % 3, (axis + 2) % 3
            face = [_stepped(_stepped(base, across, i), along, j) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))]
            yield face if side else face[::-1]


def _stepped(cell: tuple[int, ...], axis: int, step: int) -> tuple[int, ...]:
    return (*cell[:axis], cell[axis] + step, *cell[axis + 1 :])


def _lay_floor(builder: _Builder) -> None:
    builder.start_collection("Floor")
    tiles = [builder.piece("Tile", colour, (-1, 1), (-1, 1), (-0.25, 0)) for colour in ("Flagstone", "Slate")]
    for column, row in itertools.product(range(5), range(4)):
        # Faults: one tile has slid outward by 3 cm, and another stands 4 cm proud.
        name, y, z = {(1, 0): ("Loose Tile", -0.03, 0), (4, 0): ("Raised Tile", 0, 0.04)}.get(
            (column, row), ("Tile", 0, 0)
        )
        builder.place(name, tiles[(column + row) % 2], (2 * column - 4, 2 * row - 3 + y, z))
    # Fault: duplicated, and never moved.
    builder.place("Doubled Tile", tiles[0], (0, -3, 0))


def _raise_walls(builder: _Builder) -> None:
    builder.start_collection("Walls")
    across, thick, openings = (-0.8, -0.5, 0.5, 0.8), (-0.1, 0.1), [(1, 0, 1)]
    wall = builder.piece("Wall", "Plaster", (-0.8, 0.8), thick, (0, 2.6))
    window = builder.piece("Window", "Plaster", across, thick, (0, 1, 2, 2.6), without=openings)
    doorway = builder.piece("Doorway", "Plaster", across, thick, (0, 2.1, 2.6), without=[(1, 0, 0)])
    pillar = builder.piece("Pillar", "Stone", (-0.2, 0.2), (-0.2, 0.2), (0, 2.9))
    for x, piece in zip((-3.8, -1.8, 0.2, 2.2), (window, wall, doorway, window), strict=True):
        builder.place(piece.name.partition(".")[0], piece, (x, 3.8, 0))
        builder.place("Pillar", pillar, (x + 1, 3.8, 0))
    for y, piece in zip((2.8, 0.8, -1.2), (wall, window, wall), strict=True):
        builder.place(piece.name.partition(".")[0], piece, (-4.8, y, 0), 90)
        builder.place("Pillar", pillar, (-4.8, y - 1, 0))
    builder.place("Pillar", pillar, (-4.8, 3.8, 0))


def _place_props(builder: _Builder) -> None:
    builder.start_collection("Props")
    frame = (-0.4, -0.32, -0.29, 0.29, 0.32, 0.4)
    cells = itertools.product(range(5), repeat=3)
    panels = [(i, j, k) for i, j, k in cells if sum(step in (0, 4) for step in (i, j, k)) == 1]
    crate = builder.piece("Crate", "Pine", frame, frame, [z + 0.4 for z in frame], without=panels)
    builder.place("Crate", crate, (-4.3, 3.2, 0))
    builder.place("Crate", crate, (-3.4, 3.1, 0), 8)
    builder.place("Crate", crate, (-3.9, 3.1, 0.8), -15)
    # Fault: 15 cm into the floor.
    builder.place("Sunk Crate", crate, (-2, 1, -0.15), 25)
    legs_x, legs_y = (-0.8, -0.7, 0.7, 0.8), (-0.4, -0.3, 0.3, 0.4)
    under = [(i, j, 0) for i in range(3) for j in range(3) if 1 in (i, j)]
    table = builder.piece("Table", "Pine", legs_x, legs_y, (0, 0.7, 0.78), without=under)
    # Fault: 12 cm above the floor.
    builder.place("Table", table, (3.6, 1.2, 0.12))
    # Fault: two boards of one mesh overlap, and their fronts flicker.
    sign = builder.piece("Sign", "Paint", (-0.6, 0.15), (-0.05, 0), (0, 0.5))
    corners, faces = [(v.co.x, v.co.y, v.co.z) for v in sign.vertices], [list(face.vertices) for face in sign.polygons]
    sign.clear_geometry()
    second = [(x + 0.45, y, z + 0.1) for x, y, z in corners]
    sign.from_pydata(corners + second, [], faces + [[k + len(corners) for k in face] for face in faces])
    builder.place("Sign", sign, (-1.8, 3.7, 1.5))


def _hang_door(builder: _Builder) -> None:
    builder.start_collection("Moving")
    door = builder.place("Door", builder.piece("Door", "Paint", (0, 0.99), (0, 0.06), (0, 2.1)), (-0.3, 3.7, 0))
    # Fault: it opens too far, into the bench.
    _animate(door, "rotation_euler", {1: (0, 0, 0), 24: (0, 0, radians(-115)), LAST_FRAME: (0, 0, 0)})
    bench = builder.piece("Bench", "Pine", (-0.7, -0.6, 0.6, 0.7), (-0.2, 0.2), (0, 0.38, 0.45), without=[(1, 0, 0)])
    builder.place("Bench", bench, (-1.2, 3, 0))


def _fire_bullet(builder: _Builder) -> None:
    legs = [(1, 0, 0)]
    target = builder.piece("Target", "Straw", (-0.6, -0.5, 0.5, 0.6), (-0.04, 0.04), (0, 0.7, 1.8), without=legs)
    builder.place("Target", target, (0.2, -1.2, 0), 90)
    bullet = builder.piece("Bullet", "Iron", (-0.1, 0.1), (-0.05, 0.05), (-0.05, 0.05))
    # Fault: on frame 12 it is in front of the target, and on frame 13 behind it.
    flight = {10: (4.5, -1.2, 1.25), 15: (-4.1, -1.2, 1.25)}
    _animate(builder.place("Bullet", bullet, flight[10]), "location", flight)


def _enclose_garden(builder: _Builder) -> None:
    """For the walk. Its walls are too high to jump onto, so the courtyard's open sides are out of reach."""
    builder.start_collection("Garden")
    tiles = [builder.piece("Paving", colour, (-1, 1), (-1, 1), (-0.25, 0)) for colour in ("Slate", "Flagstone")]
    # Faults: one tile is missing, and another is a pit that is deeper than a jump.
    hole, pit = (2, 1), (0, 2)
    for column, row in itertools.product(range(3), range(4)):
        if (column, row) not in (hole, pit):
            builder.place("Paving", tiles[(column + row) % 2], (2 * column + 6, 2 * row - 3, 0))
    rim = -1, -0.8, 0.8, 1
    builder.place("Pit", builder.piece("Pit", "Stone", rim, rim, (-1.45, -1.2, 0), without=[(1, 1, 1)]), (6, 1, 0))
    ring = builder.piece(
        "Garden Wall", "Plaster", (-3, -2.8, 2.8, 3), (-4, -3.8, 3.8, 4), (0, 1.8), without=[(1, 1, 0)]
    )
    builder.place("Garden Wall", ring, (8, 0, 0))
    builder.place("Hurdle", builder.piece("Hurdle", "Pine", (-2.8, 2.8), (-0.1, 0.1), (0, 0.6)), (8, -2.1, 0))
    # Fault: 62 cm wide, where the player needs 68.
    across, openings = (
        (-2.8, -0.7, -0.31, 0.31, 0.7, 2.8),
        [(0, 0, 1), (0, 0, 2), (2, 0, 0), (2, 0, 1), (4, 0, 1), (4, 0, 2)],
    )
    gate = builder.piece("Tight Door", "Plaster", across, (-0.1, 0.1), (0, 1.8, 2.1, 2.4), without=openings)
    builder.place("Tight Door", gate, (8, 1.9, 0))
    start = builder.place("PlayerStart", None, (6.5, -3, 0))
    start.empty_display_type, start.empty_display_size = "SINGLE_ARROW", 1.76


def _add_colliders(builder: _Builder) -> None:
    """Each mesh has a hidden copy for a collider."""
    meshes = {
        name: [obj for obj in own if isinstance(obj.data, bpy.types.Mesh)] for name, own in builder.placed.items()
    }
    builder.start_collection("Colliders").hide_viewport = True
    # Fault: one crate has none.
    for obj in (obj for own in meshes.values() for obj in own if obj != meshes["Crate"][2]):
        # Faults: one is named after a mesh that was renamed, and one was left behind when its mesh was moved.
        name = "UCX_Barrier_00" if obj in meshes["Hurdle"] else f"UMC_{obj.name}_00"
        collider = builder.place(name, obj.data, (0, 0.5 * (obj in meshes["Target"]), 0))  # type: ignore[arg-type]
        collider.parent, collider.display_type = obj, "WIRE"


def _animate(obj: bpy.types.Object, path: str, keys: dict[int, tuple[float, float, float]]) -> None:
    for frame, value in keys.items():
        setattr(obj, path, value)
        obj.keyframe_insert(path, frame=frame)
    setattr(obj, path, keys[min(keys)])  # An undo brings back this value.
