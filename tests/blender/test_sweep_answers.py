"""Clips, bones, the deepest frame and swept volumes, in Blender."""

import json
from math import pi

import bpy
import numpy as np
import pytest

from collision_check.addon import api, settings
from collision_check.addon.reports import file_record, terminal
from collision_check.addon.ui.text import summary
from collision_check.core.level.findings import Status
from collision_check.core.triage.acceptance import acceptances_for
from collision_check.core.triage.baseline import Baseline
from scenes.animated import rig, skin
from scenes.kit import animate, blocks, box, floor
from support.checking import record_for
from support.reviewing import checked, choose, found, listing, ops, review, select


@pytest.fixture
def fighter(scene):
    """Two clips swing a leg through a table in the very same way, and a third stands still."""
    box("Table", (0.4, 0.4, 1), (0, 1.6, 0))
    box("Crate", at=(9, 0, 0)), box("Sunk", at=(9.7, 0.2, 0.2))
    armature = rig(("Thigh", (0, 0, 0), (1, 0, 0)), ("Shin", (1, 0, 0), (2, 0, 0)))
    leg = blocks("Leg", (0, 1.7), (-0.1, 0.1), (-0.1, 0.1))
    ends = [[v.index for v in leg.data.vertices if (v.co.x > 1) == far] for far in (False, True)]
    skin(leg, armature, Thigh=ends[0], Shin=ends[1])
    for name, turn in ("Kick", 2.5), ("Sweep", 2.5), ("Idle", 0.1):
        animate(armature.pose.bones["Thigh"], "rotation_euler", {1: (0, 0, 0), 13: (0, 0, turn)})
        data = armature.animation_data
        data.action.name = name
        if name == "Kick":
            data.nla_tracks.new().strips.new(name, 1, data.action)
            data.nla_tracks[-1].mute = True
            data.action.name = "Kick_Rig"
        if name != "Idle":
            data.action = None
    return armature


def test_one_run_sweeps_all_clips_and_names_clip_and_bone(fighter):
    record = record_for("--all-clips")
    named = [(f["kind"], f.get("clip"), f.get("a_bone"), f.get("b_bone")) for f in record["findings"]]
    assert named == [
        ("collision", "Kick", "Shin", None),
        ("collision", "Sweep", "Shin", None),
        ("intersecting", *[None] * 3),
    ]
    assert len({f["id"] for f in record["findings"]}) == 3 and record["clips"] == ["Idle", "Kick", "Sweep"]
    assert "in Kick, bone Shin" in terminal.file_summary(record)
    assert fighter.animation_data.action.name == "Idle"


def test_acceptances_are_kept_apart_by_clip(fighter, scene, tmp_path):
    def accepted(**options):
        return [f.clip for f in api.check(**options).findings if f.status is Status.ACCEPTED]

    (tmp_path / "a.toml").write_text("sweep = true\nall_clips = true\n")
    sweep = next(f for f in api.check(config=tmp_path / "a.toml").findings if f.clip == "Sweep")
    baseline = Baseline(tmp_path / "baseline.json")
    baseline.update("untitled.blend", acceptances_for([sweep]))
    baseline.write()
    assert accepted(all_clips=True, baseline=baseline.path) == ["Sweep"]
    settings.accept(scene, [sweep])
    scene.collision_check.all_clips = True
    assert accepted(all_clips=True) == ["Sweep"] and accepted(action="Sweep") == [None]


def test_the_panel_plays_the_clip_and_goes_to_the_deepest_frame(fighter, scene):
    scene.collision_check.all_clips = True
    ops.sweep()
    finding = choose("Leg").finding
    assert {("Clip", "Kick"), ("Bone", "Shin")} <= set(summary.facts(finding, scene))
    ops.play_clip()
    ops.go_to_deepest()
    assert fighter.animation_data.action.name == "Kick_Rig" and bpy.data.actions["Idle"].use_fake_user
    assert scene.frame_float == pytest.approx(finding.deepest_frame, abs=1e-3)
    depth = next(f.depth for f in api.check().findings if "Leg" in f.labels)
    assert depth == pytest.approx(finding.depth, abs=2e-3) and depth > 0.25


def test_a_group_gives_what_would_do_for_all(scene, tmp_path):
    scene.frame_end = 4
    box("Wall", (0.1, 9, 9))
    for y, size, speed in (0, 0.4, 5), (2, 0.02, 20):
        animate(box("Bullet", (size,) * 3), "location", {1: (-1.5 * speed, y, 0), 4: (1.5 * speed, y, 0)})
    ops.sweep()
    row = listing().rows[0]
    deep, fast = row.findings
    assert (deep.stretch.safe_tick_rate, fast.stretch.safe_tick_rate) == pytest.approx((241, 4068), rel=0.01)
    rate = f"{int(np.ceil(fast.stretch.safe_tick_rate)):,} Hz"
    assert dict(summary.facts(row.finding, scene, row.findings))["Safe Tick Rate"] == rate
    assert f"safe up to {fast.safe_speed:.3g} m/s, needs {rate}, or 20 m thick" in terminal.file_summary(
        file_record("a", review().result)
    )
    for name in "a.json", "a.csv", "a.xml":
        api.write_report(review().result, tmp_path / name)
    (group,) = json.loads((tmp_path / "a.json").read_text())["files"][0]["groups"]
    assert (group["safe_tick_rate"], group["safe_speed"]) == pytest.approx((4068, 2.83), rel=0.01)
    assert "safe_speed,safe_thickness" in (tmp_path / "a.csv").read_text() and rate in (tmp_path / "a.xml").read_text()


def test_a_click_goes_to_the_closest_approach(scene):
    scene.frame_end = 12
    box("Ceiling", (8, 8, 0.2), (0, 0, 3.1))
    animate(box("Lift", (2, 2, 0.2)), "location", {1: (0, 0, 0), 9: (0, 0, 2.5)}, "BEZIER")
    scene.collision_check.clearance = 1.8
    ops.sweep()
    assert (choose("Lift").finding.distance, scene.frame_float) == pytest.approx((0.4, 9), abs=1e-3)


@pytest.mark.parametrize("unit", [1, 0.5])
def test_a_swept_volume_is_shown_and_made_and_finds_what_is_in_the_way(scene, unit):
    scene.frame_end, scene.unit_settings.scale_length = 12, unit
    ground, door = floor(), blocks("Door", (0, 1), (-0.02, 0.02), (0, 2))
    animate(door, "rotation_euler", {1: (0, 0, 0), 12: (0, 0, pi / 2)}, "BEZIER")
    box("Vase", (0.1, 0.1, 0.4), (0.5, 0.5, 0.2)), box("Chair", (0.4, 0.4, 0.4), (0.95, 0.95, 0.2))
    scene.frame_set(3)
    checked()
    select(door)
    ops.show_swept_volume()
    assert review().result.layers["swept_volume"].triangles.max(axis=(0, 1)) == pytest.approx(
        unit * np.array([1, 1, 2]), abs=0.005
    )
    ops.show_swept_volume()
    assert not review().result.layers and scene.frame_current == 3
    ops.make_swept_volume()
    checked()
    assert {pair[1:] for pair in found()} == {("Door Swept Volume", "Vase")}
    select(ground)
    with pytest.raises(RuntimeError, match="None of these objects moves"):
        ops.make_swept_volume()
