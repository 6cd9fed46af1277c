import csv
import io
import json
import math
import pickle
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import numpy as np
import pytest
from schema import SCHEMA as SCHEMA_PATH
from schema import updated_schema

from collision_check.addon import reports
from collision_check.core.level.bodies import Unchecked
from collision_check.core.level.findings import Kind, Status
from support.results import AWKWARD_NAMES, awkward, every_kind, finding, result_of

SCHEMA = json.loads((Path(reports.__file__).parent / "report.schema.json").read_text("utf-8"))
DOCK = reports.file_record("dock.blend", every_kind(), baseline=True)
CLEAN = reports.file_record("empty.glb", result_of())
BROKEN = reports.error_record("cut.blend", "the file is cut short")
AWKWARD = reports.file_record("=\x1b[2J\udcff.blend", awkward())


def test_records_are_plain_data():
    found = finding("Crate", depth=np.float32(0.25), point=np.array([1.0, 2, 3]), frame=np.int64(3), area=math.nan)
    record = reports.file_record("a", result_of(found, frames=(np.float64(1), 2)), figures=True, baseline=True)
    assert json.loads(json.dumps(record, allow_nan=False)) == record
    assert b"numpy" not in pickle.dumps(record)
    assert [record["findings"][0].get(key) for key in ("depth", "point", "frame", "area")] == [0.25, [1, 2, 3], 3, None]


def test_json_follows_the_schema_and_the_schema_knows_every_key():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    text = reports.format_report("json", [DOCK, CLEAN, BROKEN, AWKWARD])
    report = json.loads(text)
    closed = {
        name: part | {"additionalProperties": False} if "properties" in part else part
        for name, part in SCHEMA["$defs"].items()
    }
    jsonschema.validate(report, SCHEMA | {"$defs": closed})
    assert text.isascii()
    assert set(SCHEMA["$defs"]["kind"]["enum"]) == set(Kind)
    assert {found["a"]["object"] for found in report["files"][3]["findings"]} == set(AWKWARD_NAMES)
    del report["files"][0]["findings"][0]["start"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(report, SCHEMA)


def test_the_schema_is_that_of_the_table_of_kinds():
    assert SCHEMA_PATH.read_text("utf-8") == updated_schema(), "run scripts/schema.py"


def test_exit_status():
    doubt = reports.file_record("a", result_of(unchecked=[Unchecked("Crane", "missing")]))
    quiet = reports.file_record("a", result_of(finding("A", status=Status.ACCEPTED), finding("B", kind=Kind.TOUCHING)))
    batches = [], [CLEAN, quiet], [CLEAN, doubt], [doubt, DOCK], [DOCK, BROKEN, doubt]
    assert [reports.exit_status(batch) for batch in batches] == [0, 0, 3, 1, 2]


def test_the_summary_of_a_file():
    assert reports.file_summary(DOCK).splitlines() == [
        "dock.blend: 8 new faults in 6 groups, 2 not checked, 1 accepted, 4 hidden by rules, 1 touching",
        "     1 tunneling     Bullet x Wall                frames 5.42 to 5.44, needs 1,200 Hz",
        "     1 z-fighting    Tile x Ground                1 m2 z-fighting",
        "     1 collision     Door x Wall                  frames 2 to 4.5, 5 cm deep",
        "     3 intersecting  Tree.* x Ground              worst: 30 cm deep (Tree.002)",
        "     1 floating      Lamp                         nothing below",
        "     1 near          Rocks / Boulder[3] x Ground  2 cm gap",
        "     1 touching      Crate x Ground",
        "  not checked: Crane: its library is missing",
        "  not checked: Fan x Vent, frames 3 to 4: undecided",
        "  warning: The tolerance was widened",
        "  Checked 12 objects over frames 1 to 11; 0.25 s",
    ]


def test_a_long_summary_folds_and_says_what_it_leaves_out():
    names = [a + b for a in "abcdefg" for b in "hijklmn"]
    props = [finding("Ground", f"Prop_{name}", depth=0.2 if name == "dk" else 0.1) for name in names]
    lines = reports.file_summary(reports.file_record("a", result_of(*props))).splitlines()
    assert lines[1:-1] == ["    49 intersecting  49 assets x Ground  worst: 20 cm deep (Prop_dk)"]
    apart = [finding(f"A_{name}", f"B_{name}") for name in names]
    assert "... and 19 more" in reports.file_summary(reports.file_record("a", result_of(*apart)))


def test_the_final_summary_repeats_failures():
    assert reports.final_summary([CLEAN, BROKEN]).splitlines() == [
        "cut.blend: error: the file is cut short",
        "2 files: 1 failed, 1 clean; no faults",
    ]


def test_colour_is_for_terminals_and_names_cannot_steer_one(monkeypatch):
    text = reports.file_summary(AWKWARD)
    assert "red\\x1b[31m\\nline\\x07\\u202e" in text
    assert all(line.isprintable() for line in text.split("\n"))
    assert "\x1b[31m" in reports.file_summary(DOCK, colour=True)
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda _: True})()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert reports.wants_colour(terminal)
    assert not reports.wants_colour(io.StringIO())
    monkeypatch.setenv("NO_COLOR", "1")
    assert not reports.wants_colour(terminal)


def test_junit(tmp_path):
    reports.write_report("junit", tmp_path / "out.xml", [DOCK, CLEAN, BROKEN, AWKWARD])
    root = ElementTree.parse(tmp_path / "out.xml").getroot()
    counts = [[int(suite.get(key)) for key in ("tests", "failures", "errors", "skipped")] for suite in root]
    assert counts == [[8, 6, 1, 1], [1, 0, 0, 0], [1, 0, 1, 0], [8, 7, 1, 0]]
    trees = root.find(".//testcase[@name='intersecting: Tree.* x Ground']/failure")
    assert trees.text.splitlines()[0] == "Tree.002 x Ground: intersecting, 30 cm deep, at (-2, 3, 0)"
    assert all(reports.printable(name) in "".join(root[3].itertext()) for name in AWKWARD_NAMES)


def test_csv_has_every_row_and_no_formula(tmp_path):
    reports.write_report("csv", tmp_path / "out.csv", [DOCK, BROKEN, AWKWARD])
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    tree = next(row for row in rows if row["a"] == "Tree.002")
    assert [tree[key] for key in ("file", "kind", "b", "depth", "x")] == [
        "dock.blend",
        "intersecting",
        "Ground",
        "0.3",
        "-2",
    ]
    assert [row["kind"] for row in rows[10:14]] == ["unchecked", "unchecked", "warning", "error"]
    assert len(rows) == 14 + 3 * len(AWKWARD_NAMES)
    texts = [row[key] for row in rows for key in ("file", "a", "a_instance", "note")]
    assert "'=1+1" in texts
    assert not any(text.startswith(tuple("=+-@\t\r")) for text in texts)
