"""Push Out."""

import bpy
import numpy as np
import pytest

from collision_check.addon.ui.actions.pushing import push
from collision_check.core.level.errors import CheckError
from scenes.kit import add, animate, box, floor, scattered
from support.reviewing import checked, choose, found, listing, ops, review, select


def corners(obj):
    bpy.context.view_layer.update()
    return np.array([obj.matrix_world @ vertex.co for vertex in obj.data.vertices])


def pushed(name):
    finding = choose(name).finding
    return push(review(), finding.labels, next(s.body for s in (finding.a, finding.b) if s.body.object == name))


@pytest.fixture
def crate(scene):
    floor()
    return box("Crate", at=(0, 0, 0.4))


@pytest.mark.parametrize("unit", [1, 0.1])
def test_push_out_leaves_it_touching(scene, crate, unit):
    scene.unit_settings.scale_length = unit
    checked()
    assert ops.push_out(side="A") == {"FINISHED"}
    assert crate.location[:] == pytest.approx((0, 0, 0.5), abs=0.001 / unit)
    assert (found(), review().outdated) == (set(), False)


def test_push_out_can_move_the_other_one(scene, crate):
    checked()
    ops.push_out(side="B")
    assert (crate.location.z, scene.objects["Floor"].location.z) == pytest.approx((0.4, -0.35), abs=1e-3)


def test_push_out_changes_only_the_location_of_a_mirrored_child(crate):
    crate.parent = add("Pivot", None)
    crate.parent.rotation_euler.x, crate.parent.scale = np.pi / 2, (1, 2, 1)
    crate.location, crate.scale = (0, 0.4, 0), (1, -1, 1)
    checked()
    ops.push_out()
    assert corners(crate)[:, 2].min() == pytest.approx(0, abs=1e-3)
    assert (crate.scale[:], crate.rotation_euler[:]) == ((1, -1, 1), (0, 0, 0))


def test_push_out_says_what_it_hits_now(crate):
    box("Shelf", (4, 4, 0.2), (0, 0, 1.05))
    checked()
    assert pushed("Crate").hits == ["Shelf"]
    assert found() == {("intersecting", "Crate", "Shelf")}


def test_push_out_starts_from_where_the_object_is_now(crate):
    checked()
    crate.location = 3, 0, 0.3
    ops.push_out()
    assert crate.location[:] == pytest.approx((3, 0, 0.5), abs=1e-3)


def test_push_out_warns_of_keys(crate):
    animate(crate, "location", {1: (0, 0, 0.4)})
    checked()
    assert pushed("Crate").animated


def test_push_out_follows_a_child_of_constraint(crate):
    holder = add("Holder", None)
    holder.rotation_euler.x, holder.scale = np.pi / 2, (2, 2, 2)
    constraint = crate.constraints.new("CHILD_OF")
    constraint.target, constraint.set_inverse_pending, crate.location = holder, False, (0, 0.3, 0)
    checked()
    pushed("Crate")
    assert corners(crate)[:, 2].min() == pytest.approx(0, abs=1e-3)


def test_push_out_explains_that_a_child_would_come_along(scene, crate):
    crate.parent = scene.objects["Floor"]
    checked()
    with pytest.raises(CheckError, match="Crate is a child of Floor"):
        pushed("Floor")


def test_push_out_says_how_many_instances_came_along(scene):
    floor()
    scattered("Rocks", [(0, 0, 0.3), (3, 0, 2), (6, 0, 2)])
    checked()
    finding = listing().active.finding
    assert push(review(), finding.labels, finding.a.body).instances == 3


def test_push_out_from_a_menu_moves_the_selected_one(scene, crate):
    checked()
    select(scene.objects["Floor"])
    ops.push_out()
    assert (crate.location.z, scene.objects["Floor"].location.z) == pytest.approx((0.4, -0.35), abs=1e-3)


@pytest.mark.parametrize(("hindrance", "message"), [("constraint", "no move"), ("lock", "locked")])
def test_push_out_that_cannot_work_moves_nothing(crate, hindrance, message):
    if hindrance == "lock":
        crate.lock_location[2] = True
    else:
        crate.constraints.new("COPY_LOCATION").target = add("Anchor", None, (0, 0, 0.4))
    checked()
    with pytest.raises(RuntimeError, match=message):
        ops.push_out()
    assert crate.location[:] == pytest.approx((0, 0, 0.4))
    assert found() == {("intersecting", "Crate", "Floor")}


@pytest.mark.parametrize("parented", [True, False])
def test_a_collider_is_pushed_together_with_its_mesh(scene, crate, parented):
    collider = box("UBX_Crate", at=(0, 0, 0 if parented else 0.4))
    collider.parent = crate if parented else None
    collider.hide_set(True)
    scene.collision_check.geometry = "COLLIDERS"
    checked()
    ops.push_out()
    assert corners(collider) == pytest.approx(corners(crate), abs=1e-6)
    assert (crate.location.z, found()) == (pytest.approx(0.5, abs=1e-3), set())
