"""What a sweep covers, and that it leaves the scene as it was."""

import math
from contextlib import ExitStack
from math import pi

import bpy
import numpy as np
import pytest

from collision_check.addon.scene.animation import at_frame, run, sweep_scene
from collision_check.addon.scene.scope import WHOLE_SCENE, Scope
from collision_check.core.level.errors import CheckError
from collision_check.core.level.options import Options
from collision_check.core.tasks import finish
from scenes.animated import blade, driven, rig, skin
from scenes.kit import CASES, add, animate, blocks, box, collection, mesh, rigid, scattered, sheet
from scenes.motion import bullet, post, shot, wall
from support.checking import command, files_in, record_for


def task(scope=WHOLE_SCENE, **options):
    return sweep_scene(bpy.context.scene, bpy.context.view_layer, Options(sweep=True, **options), scope)


def swept(scope=WHOLE_SCENE, **options):
    return finish(task(scope, **options))


def stretches(result):
    return np.array(sorted((f.stretch.start, f.stretch.end) for f in result.findings if f.stretch))


def stone(height=0.7):
    obj = rigid(box("Stone", (0.2, 0.2, 0.2), (0, 0, height)), "BOX")
    obj.rigid_body.type = "ACTIVE"
    return obj


def state(scene):
    """All that a user could see change."""
    bpy.context.view_layer.update()
    data = [obj.animation_data for obj in scene.objects]
    return {
        "frame": (scene.frame_current, scene.frame_subframe, scene.frame_start, scene.frame_end),
        "blocks": {name: getattr(bpy.data, name).keys() for name in ("scenes", "objects", "meshes", "actions")},
        "users": [block.users for block in (*bpy.data.objects, *bpy.data.actions)],
        "objects": [
            (obj.matrix_world.copy(), obj.select_get(), obj.mode, obj.hide_viewport, obj.get("power"))
            for obj in scene.objects
        ],
        "bones": [bone.matrix.copy() for obj in scene.objects if obj.pose for bone in obj.pose.bones],
        "keys": [block.value for key in bpy.data.shape_keys for block in key.key_blocks],
        "actions": [each and (each.action, each.use_nla, getattr(each, "action_slot", None)) for each in data],
        "handlers": list(bpy.app.handlers.frame_change_post),
    }


@pytest.fixture
def busy_scene(scene):
    """In Pose Mode on a negative subframe, with changes that have no keys yet, and a clip that is not assigned."""
    wall()
    bullet, armature = shot(), rig(("Arm", (0, 0, 0), (0, 1, 0)), ("Hand", (0, 1, 0), (0, 2, 0)))
    sword = skin(blade(), armature, Arm=range(8))
    arm, hand = armature.pose.bones
    animate(hand, "location", {1: (0, 0, 0), 3: (1, 1, 1)})
    armature.animation_data.action.name = "Wave"
    armature.animation_data_clear()
    animate(arm, "rotation_euler", {5: (0, 0, 0), 6: (0, 0, pi)})
    sword.shape_key_add()
    animate(sword.shape_key_add(name="Bend"), "value", {1: 0, 11: 1})
    bullet["power"] = 1.0
    bullet.keyframe_insert('["power"]', frame=1)
    scene.frame_set(-5, subframe=0.25)
    bullet.location.z, bullet["power"], arm.rotation_euler.x, hand.location.y = 7, 3.0, 0.5, 0.25
    sword.data.shape_keys.key_blocks["Bend"].value = 0.75
    bullet.select_set(True)
    bpy.ops.object.mode_set(mode="POSE")
    return scene


@pytest.mark.parametrize("action", [None, "Wave"])
@pytest.mark.parametrize("simulated", [False, True], ids=["temporary scene", "own scene"])
def test_the_scene_is_as_it_was_afterwards(busy_scene, action, simulated):
    if simulated:
        driven(box("Flag", at=(0, 9, 0)), "location", 0, "now").variables.new().type = "CONTEXT_PROP"
    before = state(busy_scene)
    assert swept(action=action).findings
    assert state(busy_scene) == before


def test_also_after_a_cancel_at_any_point(busy_scene):
    before, stages = state(busy_scene), set()
    for pauses in range(1, 40, 3):
        running = task(action="Wave")
        stages |= {progress.stage for _, progress in zip(range(pauses), running, strict=False)}
        running.close()
        assert state(busy_scene) == before
    assert {"Reading the scene", "Sweeping"} <= stages


def test_also_after_an_error(busy_scene, monkeypatch):
    def fail(level, animation, options, judge):
        animation.at(7.5)
        raise MemoryError

    before = state(busy_scene)
    monkeypatch.setattr(run, "sweep_level", fail)
    with pytest.raises(MemoryError):
        swept(action="Wave")
    assert state(busy_scene) == before


def test_also_after_a_visit_to_another_frame(busy_scene):
    before = state(busy_scene)
    with at_frame(busy_scene, bpy.context.view_layer, 3, "Wave"):
        assert tuple(bpy.data.objects["Rig"].pose.bones["Hand"].location) == (1, 1, 1)
    assert state(busy_scene) == before


def test_cancelling_after_another_file_was_loaded_is_quiet(busy_scene):
    running = task(action="Wave")
    assert any(progress.stage == "Sweeping" for progress in running)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    running.close()
    assert len(bpy.data.scenes) == 1


def test_edit_mode_is_kept_and_its_edits_count(scene):
    bpy.context.view_layer.objects.active = bullet = shot(y=3)
    wall(), bullet.select_set(True)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.transform.translate(value=(0, -3, 0))
    assert stretches(swept()) == pytest.approx(np.array([[5.42, 5.44]]), abs=0.002)
    assert bullet.mode == "EDIT"


def test_a_baked_cache_is_used_and_kept(scene):
    sheet("Net", 4), stone()
    cache = scene.rigidbody_world.point_cache
    cache.frame_end = 20
    bpy.ops.ptcache.bake_all(bake=True)
    baked = stretches(swept())
    scene.gravity.z = 0
    assert stretches(swept()) == pytest.approx(baked) and len(baked) == 1
    assert cache.is_baked


def test_a_simulation_runs_up_to_a_late_range(scene):
    sheet("Net", 4), stone(20)
    scene.rigidbody_world.point_cache.frame_end = 55
    result = swept(frames=(45, 60))
    (finding,) = result.findings
    assert 49 < finding.stretch.start < 51
    assert result.warnings == ["The simulation of the rigid bodies ends on frame 55, before the range does."]
    with at_frame(scene, bpy.context.view_layer, 55):
        assert bpy.data.objects["Stone"].matrix_world.translation.z < -3


def creeping(name):
    """Simulation nodes move a cube by 1 m along x at each step."""
    obj, tree = box(name, at=(-5.3, 0, 0)), bpy.data.node_groups.new("Creep", "GeometryNodeTree")
    for side in "INPUT", "OUTPUT":
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = "GeometryNodeSimulationInput", "GeometryNodeSetPosition", "GeometryNodeSimulationOutput"
    given, start, move, end, output = map(tree.nodes.new, ("NodeGroupInput", *kinds, "NodeGroupOutput"))
    start.pair_with_output(end)
    move.inputs["Offset"].default_value = 1, 0, 0
    for source, target in (given, start), (start, move), (move, end), (end, output):
        tree.links.new(source.outputs["Geometry"], target.inputs["Geometry"])
    obj.modifiers.new("Creep", "NODES").node_group = tree
    return obj


@pytest.mark.parametrize("cached", [True, False])
def test_simulation_nodes_take_one_step_a_frame(scene, cached):
    wall()
    creeping("Slug").use_simulation_cache = cached
    assert stretches(swept()) == pytest.approx(np.array([[4.751, 5.849]]), abs=0.002)
    assert bpy.data.objects["Slug"].use_simulation_cache == cached


def test_particles_that_are_born_later_are_swept(scene):
    sheet("Net", 9, (0, 0, -3))
    emitter, drop = sheet("Cloud", 2), box("Drop", (0.1, 0.1, 0.1), (0, 50, 0))
    settings = emitter.modifiers.new("Rain", "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.frame_start, settings.frame_end, settings.particle_size = 4, 2, 6, 1
    settings.render_type, settings.instance_object = "OBJECT", drop
    settings.normal_factor, settings.effector_weights.gravity = -24 * 0.7, 0
    result = swept(frames=(1, 12))
    hits = [finding for finding in result.findings if finding.b.body.object == "Net"]
    assert len({finding.a.body.instance for finding in hits}) == len(hits) == 4
    assert [finding.stretch.speed for finding in hits] == pytest.approx([24 * 0.7] * 4, rel=0.05)
    assert not result.unchecked


@pytest.mark.parametrize("kills", [False, True])
@pytest.mark.parametrize("change", [{}, {"use_rotations": True, "size_random": 0.5}, {"use_global_instance": True}])
def test_particles_read_from_their_system_are_where_blender_lists_them(scene, monkeypatch, change, kills):
    scene.unit_settings.scale_length = 0.5
    net = sheet("Net", 9, (0, 0, -3))
    net.modifiers.new("Collision", "COLLISION")
    net.collision.use_particle_kill = kills
    emitter, drop = sheet("Cloud", 2), box("Drop", (0.1, 0.2, 0.3), (0, 50, 0))
    animate(emitter, "location", {1: (0, 0, 0), 12: (1, 0, 0)})
    settings = emitter.modifiers.new("Rain", "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.frame_start, settings.frame_end, settings.lifetime = 5, 2, 5.6, 6.5
    settings.render_type, settings.instance_object, settings.particle_size = "OBJECT", drop, 0.7
    settings.normal_factor = -24 * 0.7
    for name, value in change.items():
        setattr(settings, name, value)
    with ExitStack() as undo:
        played = finish(run._play(scene, bpy.context.view_layer, Options(frames=(1, 12)), WHOLE_SCENE, None, undo))
        sampler, frames, walks = played.sampler, np.linspace(1, 12, 97, dtype=np.float32).tolist(), []
        listed, walk = [sampler.at(frame) for frame in frames], sampler._walk
        sampler.try_particle_systems(played.objects)
        monkeypatch.setattr(sampler, "_walk", lambda *args: walks.append(args) or walk(*args))
        for read, expected in zip(map(sampler.at, frames), listed, strict=True):
            assert np.array_equal(read.shown, expected.shown) and np.allclose(read.poses, expected.poses, atol=1e-5)
    assert max(moment.shown.sum() for moment in listed) > 4
    assert (len(walks) == len(frames)) == (kills or "use_global_instance" in change)


def test_instances_that_nodes_move(scene):
    wall()
    swarm = scattered("Swarm", [(0, 0, 0), (0, 9, 0)], box("Bee", (0.1, 0.1, 0.1), (0, 50, 0)))
    tree = swarm.modifiers[0].node_group
    scatter, output = (next(n for n in tree.nodes if n.type == kind) for kind in ("INSTANCE_ON_POINTS", "GROUP_OUTPUT"))
    move = tree.nodes.new("GeometryNodeTranslateInstances")
    tree.links.new(scatter.outputs[0], move.inputs[0])
    tree.links.new(move.outputs[0], output.inputs[0])
    animate(move.inputs["Translation"], "default_value", {5.26: (-1, 0, 0), 5.31: (0, 0, 0), 5.36: (-1, 0, 0)})
    result = swept()
    assert stretches(result) == pytest.approx(np.array([[5.305, 5.315]]), abs=0.001)
    assert result.findings[0].a.body.instance == "Bee[0]"


def test_a_mesh_that_is_empty_at_first_is_swept(scene):
    wall()
    build = mesh("Bridge", [(-1, 0, 0), (1, 0, 0), (1, 1, 0)], [(0, 1, 2)]).modifiers.new("Build", "BUILD")
    build.frame_start, build.frame_duration = 3, 1
    (finding,) = swept().findings
    assert 3 <= finding.stretch.start <= 4 and finding.stretch.end == 11


def test_a_handler_that_moves_things_is_followed(scene):
    def move(scene, *_):
        bpy.data.objects["Bullet"].location.x = (scene.frame_float - 5.43) * 10

    wall(), box("Bullet", (0.1, 0.1, 0.1))
    bpy.app.handlers.frame_change_pre.append(move)
    try:
        assert stretches(swept()) == pytest.approx(np.array([[5.42, 5.44]]), abs=0.002)
    finally:
        bpy.app.handlers.frame_change_pre.remove(move)


def test_a_blocked_driver_is_never_called_clean(scene, tmp_path):
    wall()
    driven(box("Bullet", (0.1, 0.1, 0.1), (9, 0, 0)), "location", 0, "__import__('math').fmod(frame, 3)")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "blocked.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "blocked.blend"), use_scripts=False)
    assert [entry.object for entry in swept().unchecked] == ["Bullet"]


def test_ranges(scene):
    armature = rig(("Arm", (0, 0, 0), (0, 1, 0)))
    skin(blade(), armature, Arm=range(8)), post(1), shot(y=9, first=40)
    animate(armature.pose.bones["Arm"], "rotation_euler", {-3.5: (0, 0, 0), 20: (0, 0, 0.1)})
    assert swept().frames == (1, 11)
    assert swept(frame_range="keys").frames == (-3.5, 50)
    assert swept(Scope(frozenset({"Blade"}), against_scene=True), frame_range="keys").frames == (-3.5, 20)
    with pytest.raises(CheckError, match="has keyframes"):
        swept(Scope(frozenset({"Post"})), frame_range="keys")
    with pytest.raises(CheckError, match="no preview range"):
        swept(frame_range="preview")
    scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end = True, 3, 5
    assert [swept(frame_range=kind).frames for kind in ("auto", "preview", "scene")] == [(3, 5), (3, 5), (1, 11)]
    assert swept(frames=(2.5, 4)).frames == (2.5, 4)
    with pytest.raises(CheckError, match="100,000 frames"):
        swept(frames=(0, 200_000))


def test_scope(scene):
    wall(), shot(), box("Post", at=(20, 0, 0))
    animate(shot(), "hide_viewport", {1: True, 2: False}, "CONSTANT")

    def pairs(*names, against_scene=False):
        return sorted(finding.labels for finding in swept(Scope(frozenset(names), against_scene)).findings)

    assert pairs("Bullet", "Wall") == [["Bullet", "Wall"]]
    assert pairs("Bullet.001", "Post") == [["Bullet.001", "Post"]]
    assert pairs("Post", against_scene=True) == [["Bullet", "Post"], ["Bullet.001", "Post"]]


def test_clips_of_an_imported_character(scene, tmp_path):
    armature = rig(("Arm", (0, 0, 0), (0, 1, 0)))
    skin(blade(), armature, Arm=range(8)).parent = armature
    for name, angle in ("Idle", 0.1), ("Swing", 2.5):
        animate(armature.pose.bones["Arm"], "rotation_euler", {0: (0, 0, 0), 4: (0, 0, angle)})
        data = armature.animation_data
        data.action.name = name
        data.nla_tracks.new().strips.new(name, 0, data.action)
        data.action = None
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "hero.glb"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "hero.glb"))
    post(1.5)
    assert not swept(action="Idle").findings
    result = swept(action="swing")
    assert result.frames == (0, 4) and stretches(result).mean() == pytest.approx(2.4, abs=0.02)
    with pytest.raises(CheckError, match=r'no action "Run".*Idle.*Swing'):
        swept(action="Run")


def test_an_action_that_anything_could_play_is_refused(scene):
    wall()
    bullet = shot()
    bullet.animation_data.action.name = "Fly"
    bullet.animation_data_clear()
    bullet.name = "Renamed"
    with pytest.raises(CheckError, match='which object plays the action "Fly"'):
        swept(action="Fly")


PLACES = {
    "turned": ((3, -2, 1), (0.4, -0.7, 2.1), (1, 1, 1)),
    "mirrored": ((0, 0, 0), (0.2, 0.1, 0), (-1, 1, 1)),
    "far": ((800, -600, 50), (0, 0, 0.6), (1, 1, 1)),
}
PORTABLE = (
    "blade_turns_once_a_frame",
    "lift_and_rider_in_a_snug_shaft",
    "door_swings_over_the_floor_into_a_wall",
    "crate_slides_over_the_seams_of_solid_tiles",
    "bent_arm_swings_its_tip_through_a_post",
    "teleports_into_the_wall_and_out",
)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("name", PORTABLE)
def test_answers_do_not_depend_on_where_the_scene_is(scene, name, place):
    expected = next(case for case in CASES if case.name == name).build()
    roots, world = [obj for obj in scene.objects if not obj.parent], add("World", None)
    world.location, world.rotation_euler, world.scale = PLACES[place]
    for obj in roots:
        obj.parent = world
    result = swept()
    found = sorted(result.findings, key=lambda finding: finding.frame)
    assert [(finding.kind, set(finding.labels)) for finding in found] == [(want.kind, want.pair) for want in expected]
    for finding, want in zip(found, expected, strict=True):
        for end in "start", "end":
            assert want.fields[end][0] <= getattr(finding.stretch, end) <= want.fields[end][1]
    assert not result.unchecked


def test_what_comes_and_goes_out_of_scope_does_not_mix_up_the_rest(scene):
    animate(box("Blinker", at=(0, 30, 0)), "hide_viewport", {1: False, 3: True}, "CONSTANT")
    shot(), wall(), stone(-9)
    result = swept(Scope(frozenset({"Bullet", "Wall"})))
    assert stretches(result) == pytest.approx(np.array([[5.42, 5.44]]), abs=0.002)


def test_the_hull_of_a_deforming_mesh_is_tested_on_frames_and_says_so(scene):
    box("Beam", (9, 9, 0.2), (0, 0, 1))
    lump = skin(box("Lump", at=(0, 0, -2)), rig(("Top", (0, 0, 0), (0, 1, 0))), Top=[0])
    animate(lump.modifiers[0].object.pose.bones["Top"], "location", {1: (0, 0, 0), 11: (0.5, 0.5, 5)})
    result = swept(shape="hull")
    assert [finding.labels for finding in result.findings] == [["Beam", "Lump"]]
    assert [(entry.object, entry.other) for entry in result.unchecked] == [("Lump", "Beam")]


def test_movers_that_are_hidden_or_left_out_take_no_part(scene):
    wall(), shot(y=1).hide_set(True)
    shot(y=-1).name = "UCX_Wall"
    excluded = shot()
    animate(excluded, "hide_viewport", {1: True, 3: False}, "CONSTANT")
    collection("Spare", excluded, inside=scene.collection)
    scene.view_layers[0].layer_collection.children["Spare"].exclude = True
    assert swept().clean


def test_a_scene_that_is_not_the_active_one(scene):
    other = bpy.data.scenes.new("Other")
    other.frame_end, other.render.fps = 11, 48
    for obj in wall(), shot():
        other.collection.objects.link(obj)
        scene.collection.objects.unlink(obj)
    layer = other.view_layers.new("Second")
    (finding,) = finish(sweep_scene(other, layer, Options(sweep=True), WHOLE_SCENE)).findings
    assert finding.stretch.speed == pytest.approx(480, rel=1e-3)
    assert bpy.context.scene == scene


def test_a_hidden_collider_moves_with_its_mesh(scene):
    wall()
    collider = box("UBX_Bullet", (0.3, 0.3, 0.3))
    collider.parent, collider.hide_viewport = shot(), True
    (finding,) = record_for("--sweep", "--geometry", "colliders")["findings"]
    assert (finding["start"], finding["end"]) == pytest.approx((5.41, 5.45), abs=0.001)
    assert collider.hide_viewport


def test_what_shows_later_is_not_left_out(scene):
    wall()
    box("Spare").hide_viewport = True
    animate(shot(), "hide_viewport", {1: True, 3: False}, "CONSTANT")
    record = record_for("--sweep")
    assert len(record["findings"]) == 1 and sum(record["left_out"].values()) == 1


def with_a_second_clip(obj):
    """Its first clip is stashed, and one that stays clear of the origin is assigned."""
    data = obj.animation_data
    data.action.name = "Strike"
    data.nla_tracks.new().strips.new("Strike", 1, data.action)
    data.action = None
    animate(obj, "location", {1: (9, 0, 0), 11: (12, 0, 0)})
    data.action.name = "Idle"


def test_each_object_of_a_gltf_plays_a_clip(scene, tmp_path):
    shot(), bullet({1: (0, -44.3, 0.02), 11: (0, 55.7, 0.02)}, name="Other")
    with_a_second_clip(bullet({1: (9, 0, 0), 11: (9, 5, 0)}, name="Third"))
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "level.glb"))
    (record,) = files_in(command(tmp_path / "level.glb", "--sweep", "--json", "-").stdout)
    assert [(f["kind"], round(f["start"], 2)) for f in record["findings"]] == [("tunneling", 5.42)]
    assert any(warning.startswith("1 of its actions were not played") for warning in record["warnings"])


def test_a_take_of_an_fbx_is_chosen_by_its_action(scene, tmp_path):
    wall(), with_a_second_clip(shot())
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "level.fbx"), bake_anim_use_nla_strips=False)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(tmp_path / "level.fbx"))
    assert stretches(swept(action="Strike")) == pytest.approx(np.array([[5.42, 5.44]]), abs=0.002)
    assert swept(action="Idle").clean


@pytest.mark.parametrize("path", ["rotation_euler", "rotation_quaternion"])
def test_tunneling_that_only_a_wrapped_turn_causes_says_so(scene, path):
    pivot, arm = add("Pivot", None), blocks("Arm", (0.2, 2), (-0.02, 0.02), (-0.1, 0.1))
    arm.parent, pivot.rotation_mode = pivot, "XYZ" if path == "rotation_euler" else "QUATERNION"
    angles = {frame: math.remainder(math.radians(10 * frame + 125), math.tau) for frame in range(1, 12)}
    keys = {
        f: (0, 0, a) if path == "rotation_euler" else (math.cos(a / 2), 0, 0, math.sin(a / 2))
        for f, a in angles.items()
    }
    animate(pivot, path, keys)
    box("Behind", (0.02, 0.02, 1), (1.5, 0, 0)), box("OnTheWay", (0.02, 0.02, 1), (-1.5, 0, 0))
    scene.frame_set(1)
    record = record_for("--sweep")
    assert [(f["b"]["object"], f["kind"], f.get("reason")) for f in record["findings"]] == [
        ("Behind", "tunneling", "wrapped_turn")
    ]
    assert any('"Pivot" wraps between frames 5 and 6' in line for line in record["warnings"])

    # What the short way would hit too is plain tunneling.
    bpy.data.objects["OnTheWay"].scale.x = 200
    bpy.data.objects["OnTheWay"].location.x = 0
    assert {f.get("reason") for f in record_for("--sweep")["findings"] if f["b"]["object"] == "OnTheWay"} == {None}
