"""What must be fixed, and what rules hide: in the panel, the .blend and the reports."""

import csv
import json
from pathlib import Path

import bpy
import jsonschema
import pytest

from collision_check.addon import reports
from scenes.kit import box, floor
from support.checking import command, record_for, save
from support.reviewing import checked, choose, drawn, found, listing, ops, review, view


@pytest.fixture
def crates(scene):
    """Three sunk crates, of which one must be fixed."""
    floor()
    crates = [box("Crate", at=(2 * number, 0, 0.4 - 0.1 * number)) for number in range(3)]
    checked()
    ops.fold(row=0)
    choose("Crate.001")
    ops.must_fix(note="Blocks the <door>")
    return crates


def marked():
    return {(f.labels[0], f.note) for f in review().result.new_faults if f.must_fix}


def test_it_has_its_own_row_and_outlasts_accepting_the_rest(crates):
    assert sorted(len(row.findings) for row in listing().rows if not row.nested) == [1, 2]
    ops.tick_all()
    ops.accept()
    assert (len(found()), marked()) == (1, {("Crate.001", "Blocks the <door>")})


@pytest.mark.parametrize("live", [False, True])
def test_no_rule_hides_it_however_it_changes(crates, live):
    choose("Crate.002")
    ops.make_rule()
    view().live = live
    crates[1].name, crates[1].location = "Crate.007", (5, 5, 0.45)
    result = (review() if live else checked()).result
    assert (len(found()), result.hidden_by_rules, marked()) == (1, 2, {("Crate.007", "Blocks the <door>")})


@pytest.mark.parametrize(("operator", "left"), [("accept", 2), ("reopen", 3)])
def test_the_mark_can_be_taken_back(scene, crates, operator, left):
    choose("Crate.001")
    getattr(ops, operator)()
    assert (len(found()), marked(), len(scene.collision_check.must_fix)) == (left, set(), 0)
    assert not any(finding.note for finding in review().result.findings)


def test_it_is_saved_and_is_in_every_report(crates, tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "dock.blend")))
    record = record_for()
    for form in reports.FORMATS:
        ops.check()
        ops.export_report(format=form, filepath=str(tmp_path / form / "report"))
        (text,) = (path.read_text("utf-8") for path in (tmp_path / form).iterdir())
        assert "Blocks the " in text and ("must_fix" in text or "must fix" in text)
    assert [f["a"]["object"] for f in record["findings"] if f.get("must_fix")] == ["Crate.001"]


def test_the_panel_lists_what_rules_hide(crates):
    choose("Crate.002")
    ops.make_rule()
    view().hidden = True
    assert {(f.labels[0], f.note) for f in listing().shown} == {
        (name, "allow Crate.* with Floor.* up to 0.31 m") for name in ("Crate", "Crate.002")
    }
    assert {pair[1] for pair in drawn()} == {"Crate", "Crate.002"}


def test_the_command_lists_what_rules_hide_and_no_baseline_takes_the_mark(crates, tmp_path):
    choose("Crate.002")
    ops.make_rule()
    outputs = "--json", "r.json", "--csv", "r.csv", "--write-baseline", "known.json"
    done = command(save(tmp_path / "dock.blend"), "--list-hidden", *outputs, cwd=tmp_path)
    assert (done.returncode, done.stdout.count("; by allow Crate.* with Floor.*")) == (1, 2)
    assert "must fix: Crate.001 x Floor" in done.stdout
    report = json.loads((tmp_path / "r.json").read_text("utf-8"))
    jsonschema.validate(report, json.loads((Path(reports.__file__).parent / "report.schema.json").read_text("utf-8")))
    assert [entry["a"]["object"] for entry in report["files"][0]["hidden"]] == ["Crate.002", "Crate"]
    rows = csv.DictReader((tmp_path / "r.csv").read_text("utf-8-sig").splitlines())
    assert [(row["status"], row["must_fix"]) for row in rows] == [("new", "True"), ("hidden", ""), ("hidden", "")]
