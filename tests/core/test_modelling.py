"""Overlaps within one mesh: those between the things of a joined level, and those that hold a model together."""

import numpy as np
import pytest

from collision_check.core.level.check import recheck_level
from collision_check.core.level.findings import Status
from collision_check.core.level.options import Options
from collision_check.core.tasks import finish
from collision_check.core.triage.acceptance import acceptances_for
from collision_check.core.triage.groups import group_findings
from collision_check.core.triage.matching import apply_acceptances
from support.surfaces import blocks, bottomless, box, checked, joined, level_of, moved, pose, subdivided

FLOOR = blocks((-10, 10), (-10, 10), (-0.5, 0))
LEGS = [blocks((x, x + 0.1), (y, y + 0.1), (0, 0.78)) for x, y in ((0.1, 0.1), (1.7, 1.4))]
TABLE = joined(blocks((0, 2), (0, 2), (0.75, 0.85)), *LEGS)
CRATES = joined(blocks((4, 5), (4, 5), (0, 1)), blocks((4.7, 5.5), (4.1, 4.9), (0, 0.8)))
SUNK = blocks((-5, -4), (0, 1), (-0.2, 0.8))
COIN = moved(box(0.1, 0.1, 0.1), pose((7, 7, -0.2)))
RICH_FLOOR = subdivided(FLOOR, 2)

# The bodies, and how many of the overlaps are between things and how many are modelling.
SCENES = {
    "a table in a joined level": ({"Level": joined(FLOOR, TABLE)}, 0, 2),
    "a table by itself": ({"Table": TABLE}, 0, 2),
    "a crate in a crate": ({"Level": joined(FLOOR, CRATES)}, 1, 0),
    "a crate in the floor": ({"Level": joined(FLOOR, SUNK)}, 1, 0),
    "a coin in the floor": ({"Level": joined(FLOOR, COIN)}, 1, 0),
    "a scrap in the floor": ({"Level": joined(FLOOR, bottomless(COIN))}, 0, 1),
    "props joined without their floor": ({"Floor": FLOOR, "Props": joined(TABLE, CRATES)}, 1, 2),
    "a small part of the level": ({"Floor": RICH_FLOOR, "Pile": CRATES}, 0, 1),
    "a mesh that is placed twice": ({"Floor": FLOOR, "A": CRATES, "B": (CRATES, pose((-8, 0, 0)))}, 0, 1),
    "copies that were joined": (
        {"Level": joined(FLOOR, *(moved(CRATES, pose(turn=(0, 0, turn))) for turn in (0, 1.3, 3)))}, 0, 3,
    ),
    "flicker in a model": ({"Model": joined(box(1, 1, 1), blocks((0.3, 1), (-0.2, 0.2), (0, 0.5)))}, 1, 0),
}  # fmt: skip


@pytest.mark.parametrize("turn", [0, 0.7])
@pytest.mark.parametrize("name", SCENES)
def test_overlaps_that_hold_a_model_together_are_told_from_those_between_things(name, turn):
    bodies, between_things, modelling = SCENES[name]
    level = level_of(**bodies)
    level.poses = pose((30, -4, 2), (0, 0, turn)) @ level.poses
    reasons = [found.reason for found in checked(level, within="all").findings]
    assert reasons == [None] * between_things + ["modelling"] * modelling


def test_the_modelling_of_all_meshes_is_one_row_behind_a_fault_in_one_of_them():
    stool = moved(joined(blocks((0, 0.5), (0, 0.5), (0.7, 0.8)), LEGS[0]), pose((0, -5, 0)))
    result = checked(level_of(Level=joined(FLOOR, TABLE, SUNK), Stool=stool), within="all")
    rows = [sorted(found.a.body.object for found in group.findings) for group in group_findings(result.findings)]
    assert rows == [["Level"], ["Level", "Level", "Stool"]]


def test_checking_again_follows_the_floor_under_joined_props_and_acceptances_hold():
    props = joined(TABLE, CRATES)
    result = checked(level_of(Floor=(FLOOR, pose((40, 0, 0))), Props=props), within="all")
    accepted = acceptances_for(result.findings)
    assert [found.is_meant for found in result.findings] == [True] * 3
    level = level_of(Floor=FLOOR, Props=props)
    level.bodies = result.level.bodies
    result = finish(recheck_level(result, level, Options(within="all"), np.array([0]), set())).result
    assert [found.is_meant for found in result.findings] == [False, True, True]
    assert {found.status for found in apply_acceptances(result, accepted).findings} == {Status.ACCEPTED}


def test_a_speck_of_flicker_does_not_lift_modelling_above_a_sunk_crate():
    model = joined(blocks((0, 1), (0, 1), (1, 2)), blocks((0.99, 1.2), (0.5, 0.52), (1.9, 2)))
    first, last = checked(level_of(Floor=FLOOR, Crate=SUNK, Model=model), within="all").findings
    assert (first.rooted, last.is_meant, last.flicker > 0) == (True, True, True)
