"""A report says how the scene was checked, and what was fixed since the baseline."""

import json
from pathlib import Path

import bpy
import jsonschema

from collision_check.addon import api, reports
from scenes.kit import box, floor

SCHEMA = json.loads(Path(reports.__file__).with_name("report.schema.json").read_text("utf-8"))


def test_only_what_was_looked_for_and_is_gone_counts_as_fixed(scene, tmp_path):
    floor()
    heights = {"Raised": 0.4, "Deleted": 0.4, "Same": 0.4, "Worse": 0.4, "Hidden": 0.4, "Ruled": 0.4, "Lamp": 3}
    props = {name: box(name) for name in heights}
    for place, (name, height) in enumerate(heights.items()):
        props[name].location = 1.2 * place - 3.6, 0, height
    baseline, config = tmp_path / "baseline.json", tmp_path / "rules.toml"
    reports.write_baseline(baseline, [reports.file_record("untitled.blend", api.check(floating=True), baseline=True)])
    props["Raised"].location.z = props["Lamp"].location.z = 0.5
    props["Worse"].location.z = 0.2
    props["Hidden"].hide_viewport = props["Hidden"].hide_render = True
    bpy.data.objects.remove(props["Deleted"])
    config.write_text('[[rules]]\neffect = "ignore"\na = "Ruled"\n')

    def report(**options):
        api.write_report(api.check(baseline=baseline, config=config, **options), tmp_path / "report.json")
        data = json.loads((tmp_path / "report.json").read_text())
        jsonschema.validate(data, SCHEMA)
        return data["files"][0]

    def fixed(entry):
        return {each["a"]: each.get("removed") for each in entry["fixed"]}

    assert fixed(report()) == {"Raised": None, "Deleted": ["Deleted"]}
    assert fixed(report(floating=True)).keys() == {"Raised", "Deleted", "Lamp"}
    entry = report(tolerance=0.15, tick_rate=60)
    assert fixed(entry) == {}
    assert entry["scene"] == {"name": scene.name, "view_layer": scene.view_layers[0].name, "fps": 24}
    assert [entry["settings"][key] for key in ("tolerance", "tick_rate", "rules")] == [
        0.15,
        60,
        ["ignore Ruled with *"],
    ]


def test_an_uncovered_mesh_that_is_listed_as_its_invisible_wall_is_not_fixed(scene, tmp_path):
    box("Crate", (1, 1, 1), (0, 0, 0.5))
    collider = box("UCX_Crate_00", (1, 1, 1), (0.6, 0, 0.5))
    baseline, found = tmp_path / "known.json", api.check(audit_colliders=True)
    assert {finding.kind.value for finding in found.findings} == {"invisible_wall", "uncovered"}
    reports.write_baseline(baseline, [reports.file_record("untitled.blend", found, baseline=True)])
    assert api.check(all=True, walk=False, baseline=baseline).summaries["fixed"] == []
    collider.location.x = 0
    assert len(api.check(all=True, walk=False, baseline=baseline).summaries["fixed"]) == 2


def test_an_animation_with_an_undecided_pair_is_not_called_fine(scene):
    floor()
    wall = box("Wall", (1, 1, 1), (0, 0, 0.5))
    wall.modifiers.new("Build", "BUILD").frame_duration = 6
    scene.frame_end = 8
    scene.frame_set(8)
    result = api.check(all=True, walk=False)
    (line,) = (line for line in result.summaries["verdict"] if line["check"] == "sweep")
    assert any(entry.other for entry in result.unchecked)
    assert line["state"] == "not_looked_at" and "checked" in line["why"]
