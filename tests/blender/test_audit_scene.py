"""The audit of colliders and thin walls in live mode, in a sweep and from the command line."""

import bpy
import pytest

from collision_check.addon.batch.arguments import option_changes, parse_arguments
from collision_check.addon.scene.run import check_scene
from collision_check.addon.settings import options_of
from collision_check.core.tasks import finish
from scenes.kit import animate, box, doorway, slab
from support.checking import read, record_for
from support.reviewing import checked, choose, found, ops, review


def digest(result):
    return [(f.kind, f.labels, round(f.distance or 0, 2)) for f in result.findings], result.unchecked


def test_the_other_view_is_read_only_when_a_check_needs_it(scene):
    box("Crate"), box("UBX_Crate_00")
    assert read().other is None
    assert read(geometry="colliders", projectile=(30, 0.1)).other is None
    assert [body.object for body in read(projectile=(30, 0.1)).all_bodies] == ["Crate", "UBX_Crate_00"]
    assert [body.object for body in read(geometry="colliders", audit_colliders=True).other.bodies] == ["Crate"]


@pytest.mark.parametrize("geometry", ["VISIBLE", "COLLIDERS"])
def test_live_mode_gives_what_a_new_audit_gives(scene, view_layer, geometry):
    settings, objects = scene.collision_check, bpy.data.objects
    settings.audit_colliders, settings.use_projectile, settings.geometry = True, True, geometry
    box("Crate"), box("Barrel", at=(6, 0, 0)), slab("Wall", (0, 4), (9, 9.2), (0, 3))
    edits = [
        lambda: box("UBX_Crate_00"),
        lambda: setattr(objects["UBX_Crate_00"].location, "x", 2),
        lambda: setattr(objects["Crate"].location, "x", 2),
        lambda: slab("Backing-colonly", (0, 4), (9.2, 10), (0, 3)),
        lambda: setattr(objects["Crate"], "name", "Chest"),
        lambda: setattr(objects["Backing-colonly"].location, "y", 0.5),
        lambda: (setattr(settings, "use_tick_rate", True), setattr(settings, "tick_rate", 120)),
    ]
    seen = [digest(checked(live=True).result)]
    for edit in edits:
        edit()
        seen.append(digest(review().result))
        assert seen[-1] == digest(finish(check_scene(scene, view_layer, options_of(scene))))
        assert seen[-1] != seen[-2]


def test_live_mode_keeps_what_is_far_from_a_change(scene):
    scene.collision_check.audit_colliders = True
    box("Crate"), box("UBX_Crate_00", (2, 1, 1)), box("Chest", at=(9, 0, 0))
    collider = box("UBX_Chest_00", at=(9, 0, 0))
    (before,) = checked(live=True).result.findings
    collider.scale.z = 1.6
    assert found() == {("invisible_wall", name, f"UBX_{name}_00") for name in ("Crate", "Chest")}
    assert review().result.findings[0] is before


def test_moving_only_a_collider_outdates_the_result(scene):
    scene.collision_check.audit_colliders = True
    box("Crate")
    collider = box("UBX_Crate_00")
    assert not checked().outdated
    collider.location.x = 1
    assert review().differences.names == {"UBX_Crate_00"}


def test_a_sweep_audits_its_first_frame_and_sees_hidden_colliders(scene):
    scene.frame_start, scene.frame_end = 1, 3
    crate, collider = slab("Wall", (0, 4), (0, 0.1), (0, 3)), slab("UBX_Wall_00", (0, 4), (0, 0.1), (0, 2))
    collider.parent = crate
    collider.hide_set(True)
    animate(crate, "location", {1: (0, 0, 0), 3: (50, 0, 0)})
    scene.frame_set(3)
    findings = record_for("--sweep", "--audit-colliders", "--projectile", "30:0.1")["findings"]
    assert [(each["kind"], each["point"][0] <= 4) for each in findings] == [("thin", True), ("uncovered", True)]
    assert collider.hide_get()


@pytest.mark.parametrize(
    ("flags", "sweep"),
    [
        ("--tick-rate 30", True),
        ("--tick-rate 30 --projectile 9:0.1", False),
        ("--tick-rate 30 --projectile 9:0.1 --frames 1:5", True),
    ],
)
def test_a_tick_rate_implies_a_sweep_unless_it_is_a_projectiles(flags, sweep):
    assert option_changes(parse_arguments(flags.split())).get("sweep", False) is sweep


def contents():
    objects = bpy.context.scene.objects
    return {obj.name: (obj.parent and obj.parent.name, [v.co[:] for v in obj.data.vertices]) for obj in objects}


def sealed_door():
    doorway("Door"), slab("UCX_Door_00", (-2, 2), (-0.1, 0.1), (0, 3))


def orphan_with_a_parent():
    box("UCX_Arch_00").parent = box("Door")


@pytest.mark.parametrize(
    ("build", "row", "names"),
    [
        (sealed_door, "Door", {"Door", "UBX_Door_00", "UBX_Door_01", "UBX_Door_02"}),
        (lambda: doorway("Door-convcol"), "Door-convcol", {"Door-col"}),
        (orphan_with_a_parent, "UCX_Arch_00", {"Door", "UCX_Door_00"}),
        (
            lambda: (box("Door"), box("Far-col", at=(2, 0, 0)), box("ubx_Old")),
            "ubx_Old",
            {"Door", "Far-col", "ubx_Door_00"},
        ),
        (lambda: (box("Door"), box("Far-col", at=(2, 0, 0))), "Door", {"Door", "Far-col", "Door-convcolonly"}),
    ],
)
def test_mend_makes_a_collider_again_or_renames_it_as_one_undo_step(scene, build, row, names):
    scene.collision_check.audit_colliders = True
    build()
    faults, before = digest(checked().result), contents()
    bpy.ops.ed.undo_push()
    choose(row)
    assert ops.mend("EXEC_DEFAULT", True) == {"FINISHED"}  # True: with its own undo step, as from a button.
    assert set(scene.objects.keys()) == names
    assert review().result.clean
    mended = contents()
    bpy.ops.ed.undo()
    assert contents() == before
    assert review().outdated
    assert digest(checked().result) == faults
    bpy.ops.ed.redo()
    assert contents() == mended
    assert checked().result.clean


def test_an_orphan_far_from_any_mesh_is_left_alone(scene):
    scene.collision_check.audit_colliders = True
    box("Floor-col"), box("UBX_Gone_00", at=(9, 0, 0))
    checked()
    choose("UBX_Gone_00")
    with pytest.raises(RuntimeError, match="No mesh is where it is: UBX_Gone_00"):
        ops.mend()
