"""Create Colliders, and convex pieces as a stand-in."""

import bpy
import numpy as np
import pytest
from scipy.spatial import ConvexHull

from collision_check.addon.batch.checking import run_job
from collision_check.addon.batch.jobs import Job
from collision_check.addon.ui.actions import colliders
from collision_check.core.decomposition.colliders import Fitting
from collision_check.core.tasks import finish
from scenes.kit import add, ball, blocks, box, doorway, joined, rigid, sheet
from support.checking import pairs_in, read, record_for
from support.reviewing import checked, found, ops, review, select


def corners(obj):
    bpy.context.view_layer.update()
    return np.array([obj.matrix_world @ vertex.co for vertex in obj.data.vertices])


def held(points, owner):
    planes = (ConvexHull(corners(child)).equations for child in owner.children)
    return np.any([(np.array(points) @ each[:, :3].T + each[:, 3]).max(axis=1) < 1e-4 for each in planes], axis=0)


def gate(name, at=(0, 0, 0)):
    """Its opening is 1.2 m wide and 2.2 m high, around (0, 0, 1)."""
    return blocks(name, (-2, -0.6, 0.6, 2), (-0.2, 0.2), (0, 2.2, 3), without=[(1, 0, 0)], at=at)


def made(*objects, **fitting):
    plan = colliders.Plan(colliders.Recipe("UNREAL", Fitting(**fitting)))
    finish(colliders.plan_colliders(bpy.context, objects, plan))
    return colliders.create_colliders(bpy.context, plan)


def owners():
    return {body.object: body.collider_of for body in read(geometry="colliders").bodies}


@pytest.fixture
def arch(scene):
    arch = doorway("Arch", (1, 2, 3))
    arch.rotation_euler, arch.scale = (0.3, 0.2, 1), (1, -3, 0.5)
    select(arch)
    return arch


@pytest.mark.parametrize(("shape", "prefix"), [("HULL", "UCX"), ("BOX", "UBX"), ("SPHERE", "USP"), ("CAPSULE", "UCP")])
def test_a_collider_is_a_named_child_that_holds_its_mesh(scene, arch, shape, prefix):
    ops.create_colliders(shape=shape, engine="UNREAL")
    (collider,) = arch.children
    assert (collider.name, collider.display_type) == (f"{prefix}_Arch_00", "WIRE")
    planes = ConvexHull(corners(collider)).equations
    outside = (corners(arch) @ planes[:, :3].T + planes[:, 3]).max()
    assert outside == pytest.approx(0, abs=1e-4 if shape in ("HULL", "BOX") else 0.05)
    for scene.collision_check.geometry in "VISIBLE", "COLLIDERS":
        assert (len(checked().result.level.bodies), found(), review().result.level.warnings) == (1, set(), [])


def test_a_sphere_is_round_under_a_stretched_parent(arch):
    ops.create_colliders(shape="SPHERE")
    (collider,) = arch.children
    assert np.ptp(np.linalg.norm(corners(collider) - collider.matrix_world.translation, axis=1)) < 1e-5


def test_a_hull_keeps_to_the_vertex_limit(scene):
    select(rock := ball("Rock", 1))
    ops.create_colliders(shape="HULL", max_vertices=12, engine="GODOT")
    assert [(child.name, len(child.data.vertices)) for child in rock.children] == [("Rock-convcolonly", 12)]


def test_colliders_are_numbered_and_get_none_of_their_own(scene, arch):
    rigid(arch, "BOX")
    ops.create_colliders(shape="HULL", engine="UNREAL")
    select(arch, *arch.children)
    ops.create_colliders(shape="HULL", engine="UNREAL")
    assert sorted(scene.objects.keys()) == ["Arch", "UCX_Arch_00", "UCX_Arch_01"]
    assert not any(child.rigid_body for child in arch.children)


def test_a_long_name_keeps_its_mark(arch):
    arch.name = "门" * 21
    ops.create_colliders(engine="GODOT")
    assert arch.children[0].name.endswith("-convcolonly")


def test_an_empty_mesh_gets_a_message(scene):
    select(add("Nothing", bpy.data.meshes.new("Nothing")))
    with pytest.raises(RuntimeError, match="Nothing has no usable mesh"):
        ops.create_colliders()


@pytest.mark.parametrize(
    ("engine", "name"), [("UNREAL", "UBX_Gate_00"), ("UNITY", "UBX_Gate_00"), ("GODOT", "Gate-convcolonly")]
)
@pytest.mark.parametrize("unit", [1, 0.01])
def test_automatic_colliders_keep_a_doorway_open_and_are_selected(scene, engine, name, unit):
    scene.unit_settings.scale_length = unit
    select(wall := gate("Gate"))
    wall.rotation_euler, wall.scale = (0.3, 0.2, 1), np.array([1, -2, 0.8]) / unit
    ops.create_colliders(shape="AUTO", engine=engine)
    assert len(wall.children) == 3
    assert name in scene.objects
    assert held(corners(wall), wall).all()
    assert not held([np.array(wall.matrix_world)[:3] @ [0, 0, 1, 1]], wall)
    assert set(bpy.context.selected_objects) == {wall, *wall.children}
    assert owners() == {child.name: "Gate" for child in wall.children}


def test_a_shared_mesh_is_fitted_once_whatever_its_size(scene):
    first = gate("Gate")
    copy, half = add("Copy", first.data, (9, 0, 0)), add("Half", first.data, (0, 9, 0))
    copy.rotation_euler, half.scale = (0, 0, 1), (0.5, 0.5, 0.5)
    plan = colliders.Plan(colliders.Recipe("UNREAL", Fitting()))
    finish(colliders.plan_colliders(bpy.context, [first, copy, half], plan))
    assert (len(plan.colliders), len(bpy.data.objects)) == (1, 3)
    colliders.create_colliders(bpy.context, plan)
    assert {child.data for child in first.children} == {child.data for child in copy.children}
    assert all(held(corners(each), each).all() for each in (copy, half))
    assert np.vstack([corners(child) for child in half.children])[:, 2].max() == pytest.approx(1.5, abs=1e-4)


def test_round_parts_get_spheres_only_where_the_engine_has_them(scene):
    select(lamp := joined("Lamp", ball("Bulb", 0.3, (0, 0, 2)), box("Foot", (1, 1, 0.2))))
    ops.create_colliders(shape="AUTO")
    assert sorted(child.name[:3] for child in lamp.children) == ["UBX", "USP"]
    ops.create_colliders(shape="AUTO", engine="GODOT", replace=True)
    assert all("-convcolonly" in child.name and len(child.data.vertices) <= 32 for child in lamp.children)


def test_the_report_warns_of_a_closed_opening_and_of_the_piece_limit(scene):
    wall, crate = gate("Gate"), box("Crate", at=(9, 0, 0))
    assert "closes an opening in Gate:" in made(wall, crate, form="hull").summary
    assert "piece limit was reached for Gate" in made(wall, crate, max_pieces=2).summary
    assert not made(wall, crate).warned


@pytest.mark.parametrize(("engine", "name"), [("UNITY", "UMC_Gate_00"), ("GODOT", "Gate-colonly")])
def test_a_triangle_mesh_is_made_where_the_engine_takes_one(scene, engine, name):
    select(gate("Gate"))
    with pytest.raises(RuntimeError, match="Unreal imports no triangle mesh"):
        ops.create_colliders(shape="MESH")
    ops.create_colliders(shape="MESH", engine=engine)
    assert owners() == {name: "Gate"}


def test_no_name_or_shape_is_written_that_unreal_would_drop(scene):
    wall, other, long = gate("Wall"), box("Wall_01", at=(9, 0, 0)), box("L" * 60, at=(0, 9, 0))
    assert "Shorten the name of LLL" in made(wall, other, long).summary
    assert not long.children
    assert [owners()[child.name] for child in wall.children] == ["Wall"] * 3
    made(rug := sheet("Rug", 2), form="box")
    assert np.ptp(corners(rug.children[0]), axis=0) == pytest.approx([2, 2, 0.01])


def test_a_broken_mesh_does_not_stop_the_others(scene):
    broken, point, crate = box("Broken"), box("Point"), box("Crate")
    broken.data.vertices[0].co.x = np.nan
    point.data.transform(np.diag([0, 0, 0, 1]).tolist())
    result = made(broken, point, crate)
    assert [each.parent for each in result.objects] == [crate]
    assert "Broken has no usable mesh" in result.summary
    assert "Point got no collider: the mesh has no size" in result.summary


@pytest.mark.parametrize(("old", "new"), [("UCX_Gate_07", "UBX_Gate_00"), ("Gate-convcolonly", "Gate-convcolonly.002")])
def test_making_colliders_again_replaces_only_that_mesh_s_and_keeps_their_engine(scene, old, new):
    wall, _, _, _ = gate("Gate"), box(old, (9, 9, 9)), box("Crate", at=(9, 0, 0)), box("UCX_Crate_00", at=(9, 0, 0))
    finish(colliders.remake_colliders(bpy.context, wall))
    assert new in scene.objects
    assert sorted(owners().values()) == ["Crate", "Gate", "Gate", "Gate"]


def test_convex_pieces_stand_in_with_one_finding_for_a_pair(scene):
    gate("Gate")
    box("Visitor", (0.5, 0.5, 1), (0, 0, 1))
    box("Beam", (3, 0.2, 0.3), (0, 0.2, 2.2))
    assert ("intersecting", "Beam", "Gate") in (faults := pairs_in(record_for()))
    assert pairs_in(record_for("--shape", "convex")) == faults
    assert any("Visitor" in pair for pair in pairs_in(record_for("--shape", "hull")))


@pytest.mark.parametrize("exporter", ["gltf", "fbx"])
def test_an_exported_level_passes_the_audit_and_the_walk(scene, tmp_path, exporter):
    """The only way from the start to the goal is through the gate."""
    walls = [box(f"Wall_{k:02}", (0.4, 6, 3), (x, 0, 1.5)) for k, x in enumerate((-2.2, 2.2))]
    level = [*walls, gate("Gate"), box("Floor", (4, 6, 0.2), (0, 0, -0.1)), ball("Rock", 0.4, (1.3, 2, 0.4))]
    path = tmp_path / f"level.{exporter.replace('gltf', 'glb')}"

    def faults(**changes):
        record = run_job(Job(name=path.name, source=path, changes=changes)).record
        assert not record["unchecked"]
        return {finding["kind"] for finding in record["findings"]} - {"fall"}

    select(*level)
    ops.create_colliders(shape="AUTO")
    getattr(bpy.ops.export_scene, exporter)(filepath=str(path), use_selection=True)
    made(level[2], form="hull")
    getattr(bpy.ops.export_scene, exporter)(filepath=str(sealed := path.with_stem("sealed")), use_selection=True)
    walk = {"walk": True, "geometry": "colliders", "start": [(0, -2, 0)], "goal": [(0, 2, 0)]}
    assert faults(audit_colliders=True, fit=0.06) == faults(**walk) == set()
    path = sealed
    assert (faults(audit_colliders=True), faults(**walk)) == ({"invisible_wall"}, {"unreachable"})
