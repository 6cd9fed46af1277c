"""Config and baseline files, and how they are read and written."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from collision_check.addon import reports
from collision_check.core.level.errors import CheckError
from collision_check.core.level.findings import Kind
from collision_check.core.level.options import Naming, Options
from collision_check.core.level.rules import Effect, Rule, Selector
from collision_check.core.triage.acceptance import acceptances_for
from collision_check.core.triage.baseline import Baseline
from collision_check.core.triage.config import format_config, parse_config, read_config
from collision_check.core.triage.files import write_text
from support.results import AWKWARD_NAMES, awkward, finding, result_of, side

OPTIONS = Options(
    tolerance=2e-5,
    clearance=0.5,
    floating=True,
    shape="hull",
    geometry="colliders",
    check_parents=False,
    naming=Naming(hull_prefixes=("COL_", "UCX_"), lod_suffixes=()),
    sets=(Selector("Props", True), Selector("墙*")),
    rules=(
        Rule(Effect.ALLOW, Selector("Tree.*, Bush\\*"), Selector("Terrain", True), 0.3, note="Roots, café"),
        Rule(Effect.IGNORE, kinds=frozenset({Kind.NEAR, Kind.Z_FIGHTING}), enabled=False),
        *(Rule(Effect.CLEARANCE, Selector(name), length=1.0, note=name + "\x7f") for name in AWKWARD_NAMES),
    ),
    frames=(1, 20.5),
    tick_rate=60,
    action="Kick",
)
SAVED_AS = [
    *(
        lambda text, name=name: text.encode(name)
        for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
    ),
    *(lambda text, end=end: text.replace("\n", end).encode() for end in ("\r\n", "\r", " \t\n\n")),
]


def write(path, level, *findings):
    reports.write_baseline(path, [reports.file_record(str(level), result_of(*findings), baseline=True)])


@pytest.mark.parametrize("options", [Options(), OPTIONS])
def test_a_config_reads_back_the_same(options):
    assert Options(**parse_config(format_config(options), "a.toml")) == options


@pytest.mark.parametrize("encode", SAVED_AS)
def test_other_encodings_and_line_ends(tmp_path, encode):
    path = tmp_path / "saved"
    path.write_bytes(encode(format_config(OPTIONS)))
    assert Options(**read_config(path)) == OPTIONS
    write(tmp_path / "baseline.json", tmp_path / "a.glb", *awkward().findings)
    path.write_bytes(encode((tmp_path / "baseline.json").read_text("utf-8")))
    assert set(Baseline.read(path).acceptances_for(tmp_path / "a.glb")) == set(acceptances_for(awkward().findings))


def test_a_config_as_people_type_it():
    text = 'Shape = " HULL"\ntick-rate = "30"\nframes = "1:9"\n[[Rules]]\na = ["Tree*", "Bush"]\ndepth = 1'
    assert parse_config(text, "a.toml") == {
        "shape": "hull",
        "tick_rate": 30,
        "frames": (1, 9),
        "rules": (Rule(Effect.ALLOW, Selector("Tree*, Bush"), length=1),),
    }
    assert parse_config("", "a.toml") == {}
    assert parse_config('pass_through = ["Door*", "Bush"]', "a.toml") == {"pass_through": "Door*, Bush"}
    assert parse_config('action\xa0=\xa0"A\xa0B"', "a.toml") == {"action": "A\xa0B"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tolerence = 1", 'unknown key "tolerence"; did you mean "tolerance"?'),
        ("xyz = 1", 'unknown key "xyz"; the valid ones are version, all, engine, tolerance'),
        ('shape = "hul"', 'shape cannot be "hul"; did you mean "hull"?'),
        ('tolerance = "1 mm"', 'tolerance must be a finite number, without a unit, not "1 mm"'),
        ("audit = true", 'unknown key "audit"; did you mean "audit_colliders"?'),
        ("within = true", 'within must be one of "off", "flicker", "all", not true'),
        ("seams = true", "seams must be a finite number, without a unit, not true; for example, seams = 0.05"),
        ("projectile = 9", "projectile must be a list of 2 numbers, not 9; for example, projectile = [30, 0.1]"),
        ("tolerance = nan", "tolerance must be a finite number"),
        ("tolerance = true", "tolerance must be a finite number"),
        ("tolerance = 0", "tolerance must be a length above zero"),
        ("tolerance = 0,5", "not valid TOML"),
        ("tick_rate = -1", "tick_rate: tick rate must be"),
        ("frames = [9, 1]", "frames: the frame range 9:1 runs backward"),
        ("frames = [1]", "frames must be a list of 2 numbers"),
        ("frame = 1.5", "frame must be a whole number"),
        ("touching = 2", "touching must be true or false"),
        ("version = 2\nnovelty = 1", "version is 2, and this release reads up to 1: update"),
        ("shape = 'box'\nSHAPE = 'hull'", '"shape" and "SHAPE" are the same key'),
        ("rules = 3", "rule 1: must be a table"),
        ('[[rules]]\neffect = "ignore"', "rule 1: say which objects are meant"),
        ('[[rules]]\na = "*"', 'rule 1: the key "effect" is missing'),
        ('[[rules]]\na = "*"\neffect = "allow"', 'rule 1: the key "depth" is missing'),
        ('[[rules]]\na = "*"\neffect = "ignore"\ndepth = 1', 'rule 1: depth goes with effect = "allow"'),
        ('[[rules]]\na = "*"\ndepth = -1', "rule 1: depth must be a number from 0"),
        ('[[rules]]\na = "*"\ndepth = 1\ntolerance = 1', 'rule 1: unknown key "tolerance"; settings go above'),
        (
            '[[rules]]\na = "*"\ndepth = 1\nkinds = ["contianed"]',
            'rule 1: kinds cannot be "contianed"; did you mean "contained"',
        ),
        ('[sets]\na = "*"\na_collection = "B"', "sets: give a or a_collection, not both"),
        ('[naming]\nhull_prefix = "C_"', 'naming: unknown key "hull_prefix"; did you mean "hull_prefixes"?'),
    ],
)
def test_a_mistake_in_a_config_is_named(text, message):
    with pytest.raises(CheckError) as caught:
        parse_config(text, "a.toml")
    assert str(caught.value).startswith(f"a.toml: {message}")


@pytest.mark.parametrize("read", [read_config, Baseline.read])
def test_unreadable_files(tmp_path, read):
    with pytest.raises(CheckError, match="gone: cannot be read"):
        read(tmp_path / "gone")
    (tmp_path / "old").write_bytes('\naction = "café"'.encode("cp1252"))
    with pytest.raises(CheckError, match="old: line 2 is not UTF-8 text"):
        read(tmp_path / "old")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"depth"', '"dpeth"', 'file 1: finding 1: unknown key "dpeth"; did you mean "depth"'),
        ('"intersecting"', '"intersects"', 'did you mean "intersecting"'),
        ('"depth": 0.1', '"depth": NaN', "depth must be a finite number"),
        ('"pose": [0.0', '"pose": [1e308', "pose must be"),
        ('"version": 1', '"version": 2', "update Collision Check"),
        ('"accepted"', '"findings"', "this is a report, not a baseline"),
        ('{"kind"', "<<<<<<< HEAD\n", "not a baseline, which is JSON: .* line 3"),
    ],
)
def test_a_mistake_in_a_baseline_is_named_and_the_file_is_kept(tmp_path, old, new, message):
    path = tmp_path / "known.json"
    write(path, tmp_path / "a.glb", finding("Crate"))
    path.write_text(broken := path.read_text().replace(old, new))
    with pytest.raises(CheckError, match=f"known.json: .*{message}"):
        write(path, tmp_path / "a.glb")
    assert path.read_text() == broken


def test_the_reason_in_a_baseline_is_one_of_its_kind(tmp_path):
    def read(kind, reason):
        entry = {"kind": kind, "reason": reason, "a": "Door", "pose": [0] * 9, "shape": ""}
        (tmp_path / "known.json").write_text(json.dumps({"files": [{"path": "a.glb", "accepted": [entry]}]}))
        return Baseline.read(tmp_path / "known.json").files["a.glb"][0].reason

    assert read("blocked", " NARROW ") == "narrow"
    with pytest.raises(CheckError, match=r'finding 1: reason cannot be "narow"; did you mean "narrow"\?'):
        read("blocked", "narow")
    with pytest.raises(CheckError, match='"trap" has no reason'):
        read("trap", "narrow")


def test_a_baseline_serves_another_checkout(tmp_path):
    path = tmp_path / "one/ci/known.json"
    for folder in "dock", "mine":
        write(path, tmp_path / "one" / folder / "level.glb", finding(folder))
    assert [level["path"] for level in json.loads(path.read_text())["files"]] == [
        "../dock/level.glb",
        "../mine/level.glb",
    ]
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    for baseline in Baseline.read(tmp_path / "two/ci/known.json"), Baseline.read(path):
        assert [each.a.object for each in baseline.acceptances_for(tmp_path / "two/mine/level.glb")] == ["mine"]
        assert baseline.acceptances_for(tmp_path / "two/new/level.glb") == []
        assert baseline.acceptances_for(tmp_path / "two/mine/other.glb") == []


def test_a_new_level_does_not_borrow_from_a_namesake_beside_it(tmp_path):
    levels = [tmp_path / folder / "level.glb" for folder in ("dock", "mine")]
    write(tmp_path / "known.json", levels[0], finding("Crate"))
    assert [len(own) for own in Baseline.read(tmp_path / "known.json").for_levels(levels)] == [1, 0]


def test_rewriting_a_baseline_changes_only_the_lines_that_changed(tmp_path):
    path, level = tmp_path / "known.json", tmp_path / "a.glb"
    write(path, level, finding("A", depth=0.123454, note="Roots"), finding("B", note="Meant"), finding("C"))
    before = path.read_text().splitlines()
    write(path, level, finding("C"), finding("B", depth=0.9), finding(side("A", (1e-5, 0, 0)), depth=0.123456))
    changed = [new for old, new in zip(before, path.read_text().splitlines(), strict=True) if old != new]
    assert len(changed) == 1
    assert '"a": "B", "b": "Ground", "depth": 0.9, "note": "Meant"' in changed[0]


def test_a_level_that_failed_keeps_its_baseline(tmp_path):
    path, level = tmp_path / "known.json", tmp_path / "a.glb"
    write(path, level, finding("A"), finding("B", kind=Kind.TOUCHING))
    reports.write_baseline(path, [reports.error_record(str(level), "timed out")])
    assert [each.a.object for each in Baseline.read(path).acceptances_for(level)] == ["A"]


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def disk_full(_descriptor):
        raise OSError(28, "No space left on device")

    write_text(tmp_path / "report", "old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(CheckError, match="report: cannot be written: No space left"):
        write_text(tmp_path / "report", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("report", "old")]


@pytest.mark.parametrize("name", [".", "file/below"])
def test_an_output_that_cannot_be_written(tmp_path, name):
    (tmp_path / "file").write_text("kept")
    with pytest.raises(CheckError, match="cannot be written"):
        write_text(tmp_path / name, "new")
    assert (tmp_path / "file").read_text() == "kept"


def test_the_examples_in_the_manual_are_valid():
    manual = (Path(__file__).parents[2] / "docs/rules.md").read_text("utf-8")
    rules, sets = (Options(**parse_config(text, "rules.md")) for text in re.findall(r"```toml\n(.*?)```", manual, re.S))
    assert [rule.effect for rule in rules.rules] == ["allow", "ignore", "clearance"]
    assert sets == Options(sets=(Selector("Props", True), Selector("Wall*")))
