"""One run of every check that applies: from a script, and with the panel's button."""

import bpy
import pytest

from collision_check.addon import api
from collision_check.addon.reports import file_record
from collision_check.addon.reports.record import exit_status
from collision_check.addon.reports.terminal import file_summary
from collision_check.addon.settings import export_toml
from collision_check.addon.ui.operators.mending import mendable
from collision_check.addon.ui.running import live
from collision_check.addon.ui.running.jobs import Job
from collision_check.core.level import pairs as pair_check
from scenes import planted
from scenes.kit import animate, box, floor
from scenes.yard import ground, partition, start, walls
from support.reviewing import checked, choose, listing, ops, review, select


def states(result):
    return {line["check"]: line.get("why", line["state"]) for line in result.summaries["verdict"]}


def kinds(result):
    return {finding.kind.value for finding in result.new_faults}


def shooting_range():
    ground(), walls(), start()
    box("Target", (0.1, 2, 2), (0, 0, 1))
    animate(box("Bullet", (0.1, 0.1, 0.1)), "location", {1: (-5, 0, 1), 6: (5, 0, 1)})


def test_twelve_planted_faults_are_found_once_each_on_the_first_screens(scene):
    planted.hall(planted=True)
    result = api.check(all=True, engine="unreal")
    # The raised tile has a lip with each of its three neighbours.
    expected = [kind for kind, _ in planted.FAULTS.values()] + ["lip"] * 2
    assert sorted(finding.kind.value for finding in result.findings) == sorted(expected)
    for kind, name in planted.FAULTS.values():
        assert all(name is None or name in f.labels for f in result.findings if f.kind == kind), kind
    assert result.unchecked == []


def test_the_same_level_without_them_is_clean_and_says_what_was_not_looked_at(scene):
    planted.hall(planted=False)
    result = api.check(all=True)
    assert states(result) == dict.fromkeys(("pairs", "within", "seams", "floating", "colliders", "walk"), "fine") | {
        "sweep": "nothing moves",
        "projectile": "no projectile is given",
    }
    record = file_record("hall", result)
    assert exit_status([record]) == 0
    assert "not looked at: Projectiles: no projectile is given (--projectile SPEED:DIAMETER)" in file_summary(record)


def test_a_check_that_does_not_apply_or_is_past_its_limit_fails_nothing(scene, monkeypatch):
    box("Post", (0.1, 0.1, 2), (0, 0, 1)).rotation_euler.x = 0.9
    box("Other", (0.1, 0.1, 2), (0.1, 0, 1)).rotation_euler.x = 0.9
    animate(scene.objects["Other"], "scale", {1: (1, 1, 1), 2: (1, 1, 0.9)})
    scene.frame_end = 200_000
    result = api.check(all=True, player_slope=10)
    assert result.clean and "no floor" in states(result)["walk"] and "frames to sweep" in states(result)["sweep"]
    assert states(result)["colliders"] == "the level has no colliders"
    monkeypatch.setattr(pair_check, "MAX_FINDINGS", -1)
    assert not api.check(all=True).clean
    with pytest.raises(api.CheckError, match="shorter than wide"):
        api.check(all=True, player_radius=3)


@pytest.mark.parametrize("with_collider", [False, True])
def test_a_lone_prop_is_neither_walked_on_nor_called_fine(scene, with_collider):
    door = box("Door", (4, 2, 3), (0, 0, 1.5))
    if with_collider:
        box("UBX_Door_00", (4, 2, 3)).parent = door
    animate(door, "location", {1: (0, 0, 1.5), 3: (1, 0, 1.5)})
    result = api.check(all=True)
    said = states(result)
    assert result.findings == [] and "top of a prop" in said["walk"]
    assert said["pairs"] == "most of the level is one object"
    assert said["floating"] == said["sweep"] == "fewer than two meshes are shown"
    assert states(api.check(all=True, within="all"))["pairs"] == "fine"
    assert kinds(api.check(all=True, start=[(0, 0, 3)])) == {"fall"}


def test_a_check_that_left_something_undecided_is_not_called_fine(scene):
    ground(), walls(), start()
    assert states(api.check(all=True, start=[(90, 0, 0)]))["walk"] == "some of it could not be checked"


def test_the_summary_names_a_fault_within_one_mesh_once_and_each_reason_for_not_checking(scene):
    planted.hall(planted=True)
    record = file_record("hall", api.check(within="flicker"))
    record["unchecked"] = [{"object": f"Barrel{n}", "reason": "one" if n < 30 else "another"} for n in range(31)]
    summary = file_summary(record)
    assert "Barrel0: one (and 29 more like it)" in summary and "Barrel30: another" in summary
    assert " within " in next(line for line in summary.splitlines() if " z-fighting  " in line)


def test_what_moves_is_swept_and_is_not_called_floating(scene):
    shooting_range()
    result = api.check(all=True)
    assert kinds(result) == {"tunneling"} and states(result)["sweep"] == "faults"
    assert "verdict" not in api.check().summaries and scene.frame_current == 1


def test_all_checks_take_every_clip(scene):
    ground(), walls(), start(), box("Target", (1, 2, 2), (0, 0, 1))
    cart = box("Cart", at=(-3, 0, 0.5))
    for name, end in ("Crash", 0), ("Idle", -2):
        animate(cart, "location", {1: (-3, 0, 0.5), 9: (end, 0, 0.5)})
        cart.animation_data.action.name = name
        track = cart.animation_data.nla_tracks.new()
        track.strips.new(name, 1, cart.animation_data.action)
        track.mute, cart.animation_data.action = True, None
    cart.location.x = -3
    assert api.check(all=True).clean
    result = api.check(all=True, all_clips=True)
    assert [(f.kind.value, f.clip) for f in result.findings] == [("collision", "Crash")]
    assert states(result)["sweep"] == "faults" and "in 2 clips" in file_summary(file_record("yard", result))


def test_explicit_options_win_but_an_exported_config_turns_nothing_off(scene, tmp_path):
    ground(), walls(), start(), box("Lamp", at=(0, 0, 3))
    assert states(api.check(all=True, floating=False, walk=False))["floating"] == "it is turned off"
    for scene.collision_check.all in False, True:
        export_toml(scene, tmp_path / "a.toml")
        assert kinds(api.check(config=tmp_path / "a.toml", all=True)) == {"floating"}
    assert kinds(api.check()) == {"floating"}


def test_the_engine_sets_the_player_the_tick_rate_and_the_names(scene):
    shooting_range()
    assert api.check(engine="godot").frames is None
    assert kinds(api.check(engine="godot", sweep=True, tick_rate=24)) == {"tunneling"}
    scene.render.fps = 1
    assert kinds(api.check(sweep=True)) == {"tunneling"}
    assert kinds(api.check(engine="godot", sweep=True)) == {"collision"}
    for given, step in ({}, 0.3), ({"player": "unreal"}, 0.45):
        assert api.check(engine="unity", walk=True, **given).summaries["walk"]["player"]["step"] == step
    scene.collision_check.engine = "GODOT"
    select(scene.objects["Target"])
    ops.create_colliders()
    assert "Target-convcolonly" in scene.objects


def test_single_checks_stand_together(scene):
    shooting_range()
    partition(0.62).location.x = -2.5
    crate = box("Crate", at=(3, 2, 0.4))
    checked(), ops.walk()
    assert {"intersecting", "blocked"} <= kinds(review().result)
    ops.sweep()
    ops.check(keep_sweep=True)
    assert {"intersecting", "blocked", "tunneling"} <= kinds(review().result) and not review().outdated
    choose("Bullet")
    assert scene.frame_float > 1 and not review().outdated
    crate.location.z = 0.5
    assert kinds(checked().result) >= {"blocked"} and "intersecting" not in kinds(review().result)
    assert review().outdated and not review().differs


def test_a_second_check_costs_only_what_changed(scene, monkeypatch):
    floor()
    crate, calls, recheck = box("Crate", at=(0, 0, 0.4)), [], live.recheck_level
    monkeypatch.setattr(live, "recheck_level", lambda *args, **more: calls.append(1) or recheck(*args, **more))
    first = checked()
    crate.location.z = 0.3
    assert checked() is first and len(calls) == 1 and first.result.findings[0].depth == pytest.approx(0.2)
    second = checked()
    crate.location.z, scene.collision_check.tolerance = 0.45, 0.1
    assert second is not first and checked() is not second and len(calls) == 1 and review().result.clean


def test_the_first_rows_show_while_a_check_runs_without_what_is_accepted(scene):
    floor(), box("Crate", at=(0, 0, 0.4)), box("Rock", at=(3, 0, 0.3))
    checked(), choose("Rock"), ops.accept()
    job = Job(bpy.context)
    job.advance(float("inf"))
    assert [finding.labels for finding in job.found] == [["Crate", "Floor"]]


def test_the_demo_has_each_fault_and_is_mended_with_the_buttons(scene):
    ops.demo()
    ops.check_all()
    unmendable = {"fall", "trap", "blocked", "tunneling", "collision", "z_fighting"}
    mended = {"duplicate", "intersecting", "crack", "lip", "floating", "invisible_wall", "uncovered", "bad_collider"}
    assert sorted(row.finding.kind.value for row in listing().rows) == sorted(unmendable | mended)
    assert [sorted(row.group.names) for row in listing().rows if row.group] == [["Raised Tile", "Tile"]]
    ops.tick_all(), ops.mend()
    assert review().outdated
    ops.check_all()
    assert kinds(review().result) == unmendable and not mendable(review().result.findings)
    ops.tick_all(), ops.accept()
    assert review().result.clean and not review().outdated


def stopped_during(stage):
    job = Job(bpy.context, everything=True)
    while job.progress.stage != stage:
        job.advance(-1)
        assert Job.running
    job.stop()
    assert not Job.running
    return job.review


def test_stopping_check_all_keeps_the_checks_that_have_finished(scene):
    shooting_range()
    box("Sunk", (1, 1, 1), (3, 3, 0.3))
    scene.frame_set(2)
    assert stopped_during("Reading the scene") is None

    lines = states(stopped_during("Finding the floor").result)
    assert (lines["pairs"], lines["walk"], lines["sweep"]) == ("faults", "it was stopped", "it was stopped")
    lines = states(stopped_during("Sweeping").result)
    assert (lines["pairs"], lines["walk"], lines["sweep"]) == ("faults", "fine", "it was stopped")
    # Only a sweep shows that the bullet is in flight.
    assert (kinds(review().result), scene.frame_current) == ({"intersecting", "floating"}, 2)

    ops.sweep()
    assert kinds(stopped_during("Sweeping").result) == {"intersecting", "tunneling"}
