"""Mend, and going through the list."""

import bpy
import numpy as np
import pytest
from mathutils import Euler, Vector

from collision_check.addon.settings import store_options
from collision_check.addon.ui.actions.mending import Mending
from collision_check.addon.ui.actions.pushing import push
from collision_check.addon.ui.layout import shortened
from collision_check.addon.ui.running.jobs import Job
from collision_check.core.level.options import Options
from scenes.kit import add, animate, blocks, box, floor, scattered
from support.reviewing import checked, choose, found, listing, ops, review, select, view, viewport


def said():
    return ". ".join(review().remarks[1])


def bottom(obj):
    bpy.context.view_layer.update()
    return min((obj.matrix_world @ vertex.co).z for vertex in obj.data.vertices)


def mend_all():
    checked()
    ops.tick_all()
    return ops.mend()


@pytest.fixture
def props(scene):
    floor()
    sunk = {"Anvil": 0.4, "Bench": 0.3, "Cart": 0.2, "Drum": 0.1}
    props = [box(name, at=(2 * n, 0, 0.5 - depth)) for n, (name, depth) in enumerate(sunk.items())]
    checked()
    return props


def test_mending_shows_progress_and_leaves_no_unchecked_move_wherever_it_is_stopped(props):
    sunk, fractions = [bottom(prop) for prop in props], []
    for steps in range(1, 99):
        mending = Mending(checked())
        job = Job(bpy.context, task=mending.run(review().result.new_faults), edits=True)
        for _ in range(steps):
            if Job.running:
                job.advance(-1)
        job.cancel()
        fractions.append(job.progress.fraction)
        if mending.touched:
            break
        assert [bottom(prop) for prop in props] == sunk
    assert [bottom(prop) for prop in props] == pytest.approx([0] * 4, abs=1e-6) and checked().result.clean
    assert fractions == sorted(fractions) and len(set(fractions)) > len(props)


@pytest.mark.parametrize("unit", [1, 0.1])
def test_a_group_is_set_on_the_floor(scene, unit):
    scene.unit_settings.scale_length = unit
    floor()
    barrels = [box("Barrel", (0.6, 0.6, 1), (n, 0, 0.45 - 0.2 * n)) for n in range(5)]
    checked()
    ops.mend()
    assert np.array([each.location for each in barrels]) == pytest.approx(np.array([(n, 0, 0.5) for n in range(5)]))
    assert (found(), review().outdated) == (set(), False)
    assert said().startswith("Mended 5 of 5. Moved: Barrel")


def test_several_rows_are_chosen(props):
    ops.tick(row=1)
    ops.tick(row=3, extend=True)
    ops.tick(row=2)
    ops.mend()
    assert ({pair[1] for pair in found()}, listing().ticked) == ({"Anvil", "Cart"}, set())


def test_the_selected_objects_are_mended_but_not_all_that_is_in_a_selected_floor(scene, props):
    select(props[2], scene.objects["Floor"])
    ops.mend(selected=True)
    assert {pair[1] for pair in found()} == {"Anvil", "Bench", "Drum"}


def test_what_cannot_move_stays_and_is_named(props):
    props[0].lock_location[2] = True
    props[1].constraints.new("COPY_LOCATION").target = add("Anchor", None, props[1].location)
    animate(props[2], "location", {1: props[2].location[:]})
    mend_all()
    assert [each.location.z for each in props] == pytest.approx([0.1, 0.2, 0.5, 0.5])
    assert all(words in said() for words in ("2 of 4", "Anvil is locked", "constraint: Bench", "keep the move: Cart"))
    with pytest.raises(RuntimeError, match="Mended 0 of 2"):
        mend_all()


def test_children_and_loads_come_along_once(scene):
    floor()
    table = box("Table", at=(0, 0, 0.2))
    cup, plate = box("Cup", (0.1, 0.1, 0.1), (0.2, 0, 0.55)), box("Plate", (0.2, 0.2, 0.02), (-0.2, 0, 0.71))
    cup.parent = table
    mend_all()
    assert [bottom(each) for each in (table, cup, plate)] == pytest.approx([0, 1, 1], abs=1e-5)


def test_a_floating_prop_is_let_down(scene):
    floor()
    crate = box("Crate", at=(0, 0, 0.8))
    scene.collision_check.floating = True
    mend_all()
    assert (crate.location[:], found()) == (pytest.approx((0, 0, 0.5), abs=1e-4), set())


def test_a_scatter_is_not_moved_for_one_of_its_instances(scene):
    floor()
    scattered("Rocks", [(0, 0, 0.3), (3, 0, 0.5), (8, 0, 0.5)])
    with pytest.raises(RuntimeError, match="One of many instances: Rocks"):
        mend_all()


def test_copies_are_deleted_and_their_children_stay(scene):
    floor()
    crate = box("Crate", at=(1, 2, 0.4))
    copies = [add("Crate", crate.data, crate.location) for _ in range(2)]
    copies[0].rotation_euler.z = np.pi / 2
    lamp = add("Lamp", None, (1, 0, 2))
    lamp.parent = copies[0]
    mend_all()
    assert (sorted(bpy.data.objects.keys()), lamp.parent, found()) == (["Crate", "Floor", "Lamp"], crate, set())
    assert (*lamp.matrix_world.translation, crate.location.z) == pytest.approx((1, 3, 2.5, 0.5), abs=1e-5)


@pytest.mark.parametrize("why", ["keys", "target"])
def test_the_copy_that_carries_work_is_kept(scene, why):
    copy = add("Crate", box("Crate").data)
    if why == "keys":
        animate(copy, "location", {1: (0, 0, 0)})
    else:
        add("Camera", None).constraints.new("TRACK_TO").target = copy
    mend_all()
    assert "Crate" not in scene.objects and "Crate.001" in scene.objects


def test_a_doubled_prop_takes_its_collider_with_it(scene):
    crate = box("Crate")
    for owner in crate, add("Crate", crate.data):
        box(f"UCX_{owner.name}_00").parent = owner
    mend_all()
    assert sorted(scene.objects.keys()) == ["Crate", "UCX_Crate_00"]


def test_nothing_moves_outside_a_local_view(scene, props):
    with viewport():
        choose("Anvil")
        ops.isolate()
        mend_all()
        ops.isolate()
    assert [each.location.z for each in props] == pytest.approx([0.5, 0.2, 0.3, 0.4])


@pytest.mark.parametrize("operator", ["mend", "push_out"])
def test_what_moved_is_brought_into_view(props, operator):
    with viewport():
        seen = bpy.context.space_data.region_3d
        seen.view_location = 500, 0, 0
        seen.view_distance = 1
        getattr(ops, operator)()
        assert (seen.view_location - props[0].location).length < 2


def test_push_out_never_goes_under_or_beside_the_floor(scene):
    for x in -1, 1:
        box("Tile", (2, 2, 0.5), (x, 0, -0.25))
    barrel, crate = box("Barrel", (0.6, 0.6, 1), (-1, 0, -0.35)), box("Box", (0.5, 0.5, 0.5), (0.22, 0, 0.05))
    checked()
    view().grouped = False
    for names in ("Barrel", "Tile"), ("Box", "Tile"):
        choose(*names)
        ops.push_out()
    assert (*barrel.location, *crate.location) == pytest.approx((-1, 0, 0.5, 0.22, 0, 0.25))


def test_push_out_offers_the_tree_and_not_its_smaller_tile(scene):
    tile, tree = box("Tile", (2, 2, 0.5), (0, 0, -0.25)), box("Tree", (1, 1, 6), (0, 0, 2.8))
    checked()
    ops.push_out()
    assert (tile.location.z, tree.location.z) == pytest.approx((-0.25, 3))


def test_push_out_says_when_a_piece_leaves_its_grid(scene):
    for x in 0, 2:
        box("Wall", (2.1, 0.2, 3), (x, 0, 1.5))
    finding = checked().result.findings[0]
    assert push(review(), finding.labels, finding.a.body).off_grid


def test_framing_goes_inside_a_crypt(scene):
    cuts = -2.2, -2, 2, 2.2
    blocks("Crypt", cuts, cuts, (-0.2, 0, 3, 3.2), [(1, 1, 1)])
    box("Chest", at=(0, 0, 0.5)), box("Lid", (1.1, 1.1, 0.3), (0, 0, 1))
    checked()
    with viewport():
        seen = bpy.context.space_data.region_3d
        seen.view_perspective, seen.view_rotation = "PERSP", Euler((1, 0, 0.5)).to_quaternion()
        choose("Chest", "Lid")
        eye = seen.view_location + seen.view_rotation @ Vector((0, 0, seen.view_distance))
    assert max(abs(eye.x), abs(eye.y)) < 2 and 0 < eye.z < 3


def test_a_script_that_accepts_and_steps_misses_no_row(props):
    for _ in range(2):
        ops.accept()
        ops.next()
    assert {pair[1] for pair in found()} == {"Cart", "Drum"}


def test_each_chosen_asset_gets_its_own_allowance(props):
    ops.tick_all()
    ops.make_rule()
    assert found() == set()
    props[3].location.z = 0.3
    checked()
    assert found() == {("intersecting", "Drum", "Floor")}


def test_long_names_keep_what_tells_them_apart():
    names = [f"tree_pine_{colour}_{size}" for colour in ("orange", "yellow") for size in ("small", "large")]
    names += ["SM_Dock_Wall_Left_LOD0", "SM_Dock_Wall_Right_LOD0", "SM_Dock_Wall.001", "SM_Dock_Wall.002"]
    shown = [shortened(name, 9, names) for name in names]
    assert (len(set(shown)), max(map(len, shown))) == (len(names), 10)


@pytest.mark.parametrize("slip", [(0.01, 0, 0), (0, 0, 0.015), (0, 0, -0.015)])
@pytest.mark.parametrize("which", [1, 2])
def test_a_crack_or_a_lip_is_closed_by_the_tile_that_slipped(scene, slip, which):
    tiles = [box("Tile", (2, 2, 0.2), (2 * n, 0, 0)) for n in range(3)]
    tiles[which].location += Vector(slip)
    store_options(scene, Options(seams=0.05))
    mend_all()
    assert np.array([tile.location for tile in tiles]) == pytest.approx(np.outer((0, 2, 4), (1, 0, 0)), abs=1e-4)
    assert found() == set()
