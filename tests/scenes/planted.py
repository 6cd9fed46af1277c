"""A walled hall with a side room, in which everything has a collider, and twelve faults to plant in it."""

from itertools import product

import bpy

from scenes.kit import add, blocks, box, joined

# Each fault, with the kind that must name it and the object to blame.
FAULTS = {
    "missing tile": ("fall", None),
    "3 cm crack": ("crack", "Tile 0 1"),
    "4 cm lip": ("lip", "Tile 3 0"),
    "narrow door": ("blocked", "Partition"),
    "pit": ("trap", "Pit"),
    "flicker in a joined mesh": ("z_fighting", "Shelves"),
    "hovering table": ("floating", "Table"),
    "collider left behind": ("invisible_wall", "Locker"),
    "missing collider": ("uncovered", "Statue"),
    "orphaned collider": ("bad_collider", "UBX_Barel_00"),
    "doubled wall": ("duplicate", "North Wall"),
    "sunk crate": ("intersecting", "Crate"),
}


def collided(obj, prefix="UMC", name=None, offset=(0, 0, 0)):
    collider = add(f"{prefix}_{name or obj.name}_00", obj.data, offset)
    collider.parent = obj
    return obj


def props(planted, at):
    """`at` gives six places on the floor."""
    (table, locker, statue, barrel, crate, shelves) = at

    def raised(place, height):
        return place[0], place[1], place[2] + height

    collided(box("Table", (1.2, 0.8, 0.8), raised(table, 0.4 + 0.1 * planted)), "UBX")
    collided(box("Locker", (0.8, 0.8, 2), raised(locker, 1)), "UBX", offset=(0.5 * planted, 0, 0))
    bare = box("Statue", (0.6, 0.6, 2), raised(statue, 1))
    if not planted:
        collided(bare, "UBX")
    collided(box("Barrel", (0.6, 0.6, 0.8), raised(barrel, 0.4)), "UBX", "Barel" if planted else None)
    collided(box("Crate", (0.8, 0.8, 0.8), raised(crate, 0.4 - 0.15 * planted)), "UBX")
    x, y, z = shelves
    halves = box("A", (0.8, 0.4, 2), (x, y, z + 1)), box("B", (0.8, 0.4, 1.6), (x + 0.8 - 0.3 * planted, y, z + 0.8))
    collided(joined("Shelves", *halves))


def hall(*, planted):
    """16 x 10 m, of 2 m tiles. The side room is beyond x = 12."""
    for i, j in product(range(8), range(5)):
        x, y, shift = 2 * i + 1, 2 * j + 1, {(0, 1): (-0.03, 0, 0), (3, 0): (0, 0, 0.04)}.get((i, j), (0, 0, 0))
        dx, _, dz = shift if planted else (0, 0, 0)
        if planted and (i, j) == (4, 1):
            rim = -1, -0.8, 0.8, 1
            collided(blocks("Pit", rim, rim, (-2.3, -2, 0), [(1, 1, 1)], (x, y, 0)))
        elif not planted or (i, j) != (2, 2):
            collided(box(f"Tile {i} {j}", (2, 2, 0.3), (x + dx, y, dz - 0.15)), "UBX")
    for name, size, at in (
        ("South Wall", (16, 0.3, 4), (8, -0.15, 2)),
        ("North Wall", (16, 0.3, 4), (8, 10.15, 2)),
        ("West Wall", (0.3, 10.6, 4), (-0.15, 5, 2)),
        ("East Wall", (0.3, 10.6, 4), (16.15, 5, 2)),
    ):
        collided(box(name, size, at), "UBX")
    if planted:
        wall = bpy.data.objects["North Wall"]
        add("North Wall.001", wall.data, wall.location)
    half = 0.3 if planted else 0.6
    collided(blocks("Partition", (11.9, 12.1), (0, 5 - half, 5 + half, 10), (0, 2.2, 4), [(0, 1, 0)]))
    props(planted, [(1.2, 7, 0), (3, 9, 0), (5, 9, 0), (7, 7, 0), (9, 7, 0), (8.6, 9.2, 0)])
    add("PlayerStart", None, (3, 3, 0))
