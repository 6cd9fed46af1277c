"""A result follows its scene in live mode, and otherwise says when it no longer does."""

import random

import bmesh
import bpy
import pytest

from collision_check.addon.scene.run import check_scene
from collision_check.addon.settings import options_of
from collision_check.addon.ui.results.review import is_following, review_of, reviews
from collision_check.addon.ui.running import watch
from collision_check.addon.ui.running.jobs import Job
from collision_check.core.level.errors import CheckError
from collision_check.core.tasks import finish
from scenes.kit import add, animate, box, collection, floor, placed
from support.reviewing import checked, choose, drawn, found, listing, ops, review, select, view

SUNK = "intersecting", "Crate", "Floor"
OTHER = "intersecting", "Barrel", "Floor"


@pytest.fixture
def crate(scene):
    floor(), box("Barrel", at=(4, 0, 0.3))
    return box("Crate", at=(0, 0, 0.4))


def digest(result):
    findings = [(f.kind, f.labels, f.status, round(f.depth or f.distance or 0, 6)) for f in result.findings]
    return findings, result.hidden_by_rules, set(result.unchecked), set(result.warnings)


@pytest.mark.parametrize("floating", [False, True])
def test_live_mode_gives_what_a_new_check_gives(scene, view_layer, floating):
    dice = random.Random(4)
    scene.collision_check.floating = floating
    rule = scene.collision_check.rules.add()
    rule.effect, rule.a.pattern, rule.b.pattern, rule.length = "ALLOW", "Crate.*", "Floor", 0.2

    def place():
        return dice.randint(-2, 2) * 0.7, dice.randint(-1, 1) * 0.7, dice.choice((0.2, 0.4, 0.5, 1.5))

    floor()
    props = [box("Crate", at=place()) for _ in range(5)] + [placed("Lamp", collection("Kit", box("Pole")), place())]
    edits = {
        "move": lambda obj: setattr(obj, "location", place()),
        "rename": lambda obj: setattr(obj, "name", f"Thing {dice.random()}"),
        "hide": lambda obj: obj.hide_set(not obj.hide_get()),
        "add": lambda obj: props.append(add("Crate", obj.data, place())),
        "delete": lambda obj: (props.remove(obj), bpy.data.objects.remove(obj)),
        "edit": lambda obj: obj.data and setattr(obj.data.vertices[0].co, "z", -dice.uniform(0.5, 1)),
        "stand-in": lambda obj: setattr(obj, "collision_check_shape", dice.choice(("SPHERE", "BOX"))),
        "tolerance": lambda _: setattr(scene.collision_check, "tolerance", dice.choice((0.002, 0.15))),
        "rule": lambda _: setattr(rule, "enabled", not rule.enabled),
    }
    checked(live=True)
    for name, edit in [*edits.items()] * 3:
        edit(dice.choice(props))
        assert digest(review().result) == digest(finish(check_scene(scene, view_layer, options_of(scene)))), name
        assert not review().outdated


def test_live_mode_keeps_the_findings_and_the_drawing_of_what_did_not_move(crate):
    before = checked(live=True).result.findings[0]
    assert drawn() == {SUNK, OTHER}
    crate.location.z = 0.45
    assert before.labels == ["Barrel", "Floor"]
    assert [finding.depth for finding in review().result.findings] == pytest.approx([0.2, 0.05], abs=1e-5)
    assert review().result.findings[0] is before
    still = next(page for page in review().picture_for(bpy.context).buffers.pages if before in page.findings)
    crate.location.z = 0.42
    assert still in review().picture_for(bpy.context).buffers.pages


def hide_once_moved(obj):
    driver = obj.driver_add("hide_viewport").driver
    target = driver.variables.new().targets[0]
    target.id, target.data_path, driver.expression = bpy.data.objects["Crate"], "location.x", "var > 0.5"
    review()


@pytest.mark.parametrize(
    "remove",
    [
        lambda obj: bpy.data.objects.remove(obj),
        lambda obj: obj.hide_set(True),
        lambda obj: setattr(obj, "hide_viewport", True),
        lambda obj: obj.users_collection[0].objects.unlink(obj),
        hide_once_moved,
    ],
    ids=["delete", "hide", "disable", "unlink", "driver"],
)
def test_live_mode_sees_an_object_go_in_the_step_in_which_another_moves(crate, remove):
    checked(live=True)
    remove(bpy.data.objects["Barrel"])
    crate.location.x = 1
    assert found() == {SUNK}


def test_live_mode_follows_edit_mode(crate, view_layer):
    checked(live=True)
    view_layer.objects.active = crate
    bpy.ops.object.mode_set(mode="EDIT")
    editable = bmesh.from_edit_mesh(crate.data)
    for vertex in editable.verts:
        vertex.co.z += 0.1
    crate.data.update_tag()
    assert found() == {OTHER}


def test_the_active_row_stays_on_its_pair_while_the_order_changes(crate):
    checked(live=True)
    choose("Crate")
    crate.location.z = 0.1
    assert listing().index == 0
    assert listing().active.finding.labels == ["Crate", "Floor"]


def test_a_moved_object_makes_the_result_out_of_date_until_it_is_put_back(crate):
    checked()
    crate.location.z = 2
    assert review().outdated
    assert (found(), drawn()) == ({SUNK, OTHER}, {OTHER})
    crate.location.z = 0.4
    assert not review().outdated
    assert drawn() == {SUNK, OTHER}


@pytest.mark.parametrize(
    "edit",
    [
        lambda obj: bpy.data.objects.remove(obj),
        lambda obj: setattr(obj, "name", "Other"),
        lambda obj: obj.hide_set(True),
    ],
    ids=["delete", "rename", "hide"],
)
def test_an_object_that_is_gone_leaves_no_highlight(crate, edit):
    checked()
    choose("Crate")
    edit(crate)
    assert review().outdated
    assert drawn() == {OTHER}
    assert review().picture_for(bpy.context).active is None


def test_a_renamed_object_can_still_be_selected(crate):
    checked()
    choose("Crate")
    crate.name = "Other"
    ops.select(side="A")
    assert bpy.context.selected_objects == [crate]


def test_selecting_accepting_and_hiding_by_rule_change_nothing(crate):
    checked()
    select(crate)
    crate.color = 1, 0, 0, 1
    choose("Crate"), ops.accept()
    choose("Barrel"), ops.make_rule()
    assert not review().outdated


@pytest.mark.parametrize(("name", "value"), [("tolerance", 0.01), ("shape", "HULL"), ("floating", True)])
def test_other_settings_make_it_out_of_date(scene, crate, name, value):
    checked()
    scene.collision_check.use_tick_rate = True
    assert not review().outdated
    setattr(scene.collision_check, name, value)
    assert review().outdated


def test_a_check_holds_only_on_its_frame(scene, crate):
    animate(crate, "location", {1: (0, 0, 0.4), 11: (0, 0, 5)})
    scene.frame_set(1)
    checked()
    scene.frame_set(9)
    assert drawn() == {OTHER}
    choose("Crate")
    assert (scene.frame_current, drawn(), review().outdated) == (1, {SUNK, OTHER}, False)


def test_showing_hidden_colliders_for_a_check_is_no_change(scene, crate):
    box("UBX_Crate", at=(0, 0, 0.3)).hide_set(True)
    scene.collision_check.geometry = "COLLIDERS"
    assert not checked().outdated
    assert drawn() == {OTHER, ("intersecting", "Floor", "UBX_Crate")}


def test_live_mode_keeps_to_the_objects_that_were_selected(scene, crate):
    scene.collision_check.scope = "SELECTED_SCENE"
    select(crate)
    checked(live=True)
    select()
    crate.name = "Box"
    assert found() == {("intersecting", "Box", "Floor")}


class TestSweep:
    @pytest.fixture
    def mover(self, scene):
        box("Wall", (1, 4, 4))
        mover = box("Mover")
        animate(mover, "location", {1: (-2.75, 0, 0), 11: (2.25, 0, 0)})
        scene.frame_set(1)
        ops.sweep()
        return mover

    def test_scrubbing_shows_what_overlaps_on_that_frame(self, scene, mover):
        assert drawn() == set()
        for frame, plane in (5, -0.5), (8, 0.5):
            scene.frame_set(frame)
            assert drawn() == {("collision", "Mover", "Wall")}
            assert review().picture_for(bpy.context).active.marks.lines[..., 0] == pytest.approx(plane)
        scene.frame_set(10)
        assert (drawn(), review().outdated) == (set(), False)

    def test_a_click_goes_to_the_first_frame_of_a_collision(self, scene, mover):
        choose("Mover")
        assert scene.frame_float == 5

    def test_accepting_on_another_frame_is_no_change(self, mover):
        choose("Mover"), review(), ops.accept()
        assert (found(), review().outdated) == (set(), False)

    def test_a_new_key_makes_it_out_of_date(self, mover):
        review()
        mover.keyframe_insert("location", frame=6)
        assert review().outdated

    def test_so_does_a_move_during_playback(self, scene, mover):
        review()
        scene.objects["Wall"].location.y = 9
        bpy.context.view_layer.update()
        scene.frame_set(6)
        assert review().differences.names == {"Wall"}

    def test_so_does_a_change_that_shows_only_on_other_frames(self, mover):
        review()
        mover.constraints.new("LIMIT_LOCATION").use_max_x = True
        assert review().differences.names == {"Mover"}

    def test_so_does_another_range(self, scene, mover):
        scene.frame_end = 20
        assert review().outdated


def installed():
    handlers = (getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers))
    ours = [each for listed in handlers if isinstance(listed, list) for each in listed if ".ui." in each.__module__]
    return [each for each in ours if each not in bpy.app.handlers.load_pre] + [
        watch.work
    ] * bpy.app.timers.is_registered(watch.work)


def test_nothing_runs_without_a_result(crate):
    assert not installed()
    checked()
    assert installed()
    ops.clear()
    assert not installed()


def test_loading_a_file_ends_the_check_and_forgets_the_result(crate):
    checked()
    Job(bpy.context, sweep=False).advance(0)
    assert Job.running
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    assert not (Job.running or reviews or installed() or view().live)


def test_a_cancelled_check_keeps_the_last_result(crate):
    last = checked()
    job = Job(bpy.context, sweep=False)
    job.advance(0)
    assert not ops.check.poll()
    job.cancel()
    assert (review(), last.outdated) == (last, False)


def test_deleting_during_a_check_gets_a_message(crate):
    job = Job(bpy.context, sweep=False)
    job.advance(0)
    bpy.data.objects.remove(crate)
    with pytest.raises(CheckError, match="deleted during the check"):
        job.advance(60)
    assert not (Job.running or installed())


def test_each_scene_has_its_own_result(scene, crate):
    first = checked()
    other = bpy.data.scenes.new("Other")
    with bpy.context.temp_override(scene=other, view_layer=other.view_layers[0]):
        assert review_of(bpy.context) is None
        assert not checked().result.findings
    bpy.data.scenes.remove(other)
    watch.work()
    assert list(reviews.values()) == [first]


def test_live_starts_a_check_in_a_scene_that_has_none(crate):
    checked(live=True)
    other = bpy.data.scenes.new("Other")
    with bpy.context.temp_override(scene=other, view_layer=other.view_layers[0]):
        assert not is_following(bpy.context)
        ops.live()
        assert is_following(bpy.context)


def test_a_whole_new_check_in_live_mode_tells_its_time(scene, crate):
    first = checked(live=True).measured
    scene.collision_check.clearance = 0.5
    assert review().measured is not first and review().result.seconds > 0
