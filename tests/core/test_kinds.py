"""What follows from the table of kinds and the list of checks, with nothing added by hand."""

import csv
import io
import json
from dataclasses import replace

import jsonschema
import numpy as np
import pytest
from schema import SCHEMA

from collision_check.addon import reports
from collision_check.core.level import check
from collision_check.core.level.bodies import Level, Unchecked
from collision_check.core.level.findings import Finding, Layer, Outcome, Side, Status, Stretch
from collision_check.core.level.kinds import MEASURES, Kind, all_measures, own_measures
from collision_check.core.level.options import Options
from collision_check.core.level.sweep import Moment, Timeline, sweep_level
from collision_check.core.tasks import Progress, finish
from collision_check.core.triage.acceptance import acceptances_for
from collision_check.core.triage.baseline import Baseline
from collision_check.core.triage.groups import rule_for
from collision_check.core.triage.matching import apply_acceptances
from collision_check.core.triage.rules import apply_rules
from support.results import finding, result_of, side

CASES = [(kind, reason) for kind in Kind for reason in kind.traits.reasons or [None]]


def example(kind, reason):
    stretch = Stretch(2, 3, 1.5) if kind.traits.swept else None
    values = {measure.key: 0.5 for measure in own_measures(kind, reason)}
    return finding("Crate", kind=kind, reason=reason, stretch=stretch, **values)


def statuses(accepted, *findings):
    marked = apply_acceptances(result_of(*findings), accepted).findings
    return [found.status for found in sorted(marked, key=lambda found: found.point)]


def test_each_kind_has_a_bit_of_its_own_that_blender_can_store():
    bits = [kind.traits.bit for kind in Kind]
    assert len(set(bits)) == len(bits)
    assert set(bits) <= set(range(31))


@pytest.mark.parametrize(("kind", "reason"), CASES)
def test_an_acceptance_holds_until_a_measure_gets_worse(kind, reason, tmp_path):
    found = example(kind, reason)
    Baseline(tmp_path / "baseline.json", {"level": acceptances_for([found])}).write()
    accepted = Baseline.read(tmp_path / "baseline.json").files["level"]
    assert statuses(accepted, found) == [Status.ACCEPTED]
    nudged = replace(found, a=side("Crate", (0.2, 0, 0)))
    for measure in own_measures(kind, reason):
        worse, better = (replace(nudged, **{measure.key: 0.5 + way * measure.worse}) for way in (0.1, -0.1))
        assert statuses(accepted, worse) == [Status.NEW if measure.worse else Status.ACCEPTED]
        assert statuses(accepted, better) == [Status.ACCEPTED]


@pytest.mark.parametrize(("kind", "reason"), CASES)
def test_every_kind_is_in_every_report_and_a_rule_can_hide_it(kind, reason):
    found = example(kind, reason)
    record = reports.file_record("level", result_of(found))
    jsonschema.validate(json.loads(reports.format_report("json", [record])), json.loads(SCHEMA.read_text("utf-8")))
    (row,) = csv.DictReader(io.StringIO(reports.format_report("csv", [record])))
    for measure in own_measures(kind, reason):
        assert float(row[measure.key]) == record["findings"][0][measure.key] == 0.5
        assert all(words in reports.file_summary(record) for words in measure.phrase.split("{}"))
    assert json.dumps(kind.traits.label) in reports.format_report("html", [record])
    assert ("<failure" in reports.format_report("junit", [record])) == kind.traits.fault
    assert not apply_rules(result_of(found), Options(rules=(rule_for([found]),))).findings


def test_every_measure_is_a_field():
    fields = {*Finding.__slots__, *Stretch.__slots__}
    assert {key for case in CASES for key in all_measures(*case)} == {measure.key for measure in MEASURES} <= fields


def test_findings_within_one_mesh_are_told_apart_by_place():
    def patches(level, *places):
        return [finding(level, level, Kind.Z_FIGHTING, area=1.0, point=(x, 0, 0)) for x in places]

    level = side("Level")
    here, there = patches(level, 1, 9)
    accepted = acceptances_for([there])
    assert here.id != there.id
    assert statuses(accepted, here) == [Status.NEW]
    assert statuses(accepted, *patches(side("Level", (100, 0, 0)), 101, 109)) == [Status.NEW, Status.ACCEPTED]
    assert statuses(accepted, replace(there, area=2.0)) == [Status.NEW]


def test_flicker_that_cannot_be_seen_neither_ranks_nor_defeats_a_rule():
    shown, hidden = finding("A", area=1.0, depth=0.01), finding("B", area=9.0, visible_area=0.0, depth=0.02)
    assert result_of(hidden, shown).findings == [shown, hidden]
    allow = replace(rule_for([hidden]), a=rule_for([hidden, shown]).a)
    assert apply_rules(result_of(hidden, shown), Options(rules=(allow,))).findings == [shown]


def test_an_accepted_flicker_comes_back_when_its_cover_is_taken_away():
    covered = finding("Tile", kind=Kind.Z_FIGHTING, area=1.0, visible_area=0.0)
    assert statuses(acceptances_for([covered]), replace(covered, visible_area=1.0)) == [Status.NEW]
    assert statuses(acceptances_for([replace(covered, visible_area=None)]), covered) == [Status.ACCEPTED]


def crates(places):
    sides = [side("Ground", (0, 0, -0.5), (20, 20, 1)), *(side(f"Crate{n}", at) for n, at in enumerate(places))]
    return Level([each.body for each in sides], np.array([each.pose for each in sides]))


def count_high(scene, subset):
    """A check of the whole level, with all that one can give."""
    yield Progress("", 1)
    high = np.flatnonzero(scene.level.poses[:, 2, 3] > 2).tolist()
    return Outcome(
        findings=[finding(Side.marker(f"Goal{body}", (body, 0, 3)), None, Kind.FLOATING) for body in high],
        unchecked=[Unchecked("Sky", f"{len(high)} are up there")],
        warnings=[f"{len(high)} high"],
        summaries={"high": {"count": len(high)}},
        layers={"high": Layer((1, 0, 0), np.zeros((len(high), 3, 3)))},
    )


@pytest.fixture
def listed():
    check.CHECKS.append(check.Check("high", lambda options: options.floating, count_high))
    yield
    check.CHECKS.pop()


def test_a_listed_check_runs_when_it_applies_at_rest_and_in_a_sweep(listed):
    level = crates([(0, 0, 0.5), (3, 0, 4)])

    class Still:
        timeline, movers = Timeline(1, 2, 24), np.array([1])

        def at(self, frame):
            return Moment(level.poses[[1]], np.ones(1, dtype=bool))

    assert not finish(check.check_level(level, Options())).summaries
    options = Options(floating=True)
    for task in check.check_level(level, options), sweep_level(level, Still(), options):
        result = finish(task)
        record = reports.file_record("level", result, figures=True, baseline=True)
        assert (record["high"], record["warnings"], len(result.layers)) == ({"count": 1}, ["1 high"], 1)
        assert {found.check for found in result.findings} == {"floating", "high"}


def test_checking_again_gives_what_a_new_check_would(listed):
    def told(result):
        return [found.id for found in result.findings], result.unchecked, result.warnings, result.summaries

    random, options = np.random.default_rng(1), Options(floating=True)
    places = random.integers(0, 5, (12, 3)) * 0.7
    result, seen = finish(check.check_level(crates(places), options)), set()
    for step in range(8):
        gone = {f"Crate{len(places) - 1}"} if step % 3 == 0 else set()
        places = places[: len(places) - len(gone)].copy()
        places[step] = random.integers(0, 5, 3) * 0.7
        level = crates(places)
        result = finish(check.recheck_level(result, level, options, np.array([step + 1]), gone)).result
        assert told(result) == told(finish(check.check_level(level, options)))
        seen |= {found.check for found in result.findings}
    assert seen == {"pairs", "floating", "high"}
