from dataclasses import replace

import numpy as np
import pytest

from collision_check.core.level.findings import Kind, Status, Stretch
from collision_check.core.shapes import Mesh
from collision_check.core.triage.acceptance import Acceptance, acceptances_for
from collision_check.core.triage.matching import apply_acceptances
from support.results import CUBE, every_kind, finding, moved, result_of, side

GROUND = side("Ground", (0, 0, -0.5), (100, 100, 1))


def still_new(before, after):
    stored = [Acceptance.from_data(each.to_data()) for each in acceptances_for(before, "meant")]
    return [found for found in apply_acceptances(result_of(*after), stored).findings if found.status is Status.NEW]


def crate(at=(0, 0, 0.4), kind=Kind.INTERSECTING, **values):
    return finding(side("Crate", at), GROUND, kind, **values)


def rock(number, x, depth, source="Rock"):
    instance = side("Scatter", (x, 0, 0.5 - depth), instance=f"{source}[{number}]", source=source)
    return finding(instance, GROUND, depth=depth)


def rigid_motion(rng, distance):
    matrix = np.eye(4)
    matrix[:3, :3] = np.linalg.qr(rng.normal(size=(3, 3)))[0]  # Half of these mirror.
    matrix[:3, 3] = rng.uniform(-distance, distance, 3)
    return matrix


def test_accepted_findings_get_the_note_and_go_last():
    deep, shallow = finding("Deep", depth=0.5), finding("Shallow", depth=0.1)
    result = apply_acceptances(result_of(deep, shallow), acceptances_for([deep], "meant"))
    assert [(f.a.body.object, f.status, f.note) for f in result.findings] == [
        ("Shallow", Status.NEW, ""),
        ("Deep", Status.ACCEPTED, "meant"),
    ]


@pytest.mark.parametrize("distance", [1, 1000, 100_000])
def test_they_hold_wherever_the_level_goes_even_if_the_estimate_of_depth_differs(distance):
    rng = np.random.default_rng(distance)
    before = [replace(found, status=Status.NEW) for found in every_kind().findings]
    for _ in range(10):
        matrix = rigid_motion(rng, distance)
        after = [moved(found, matrix) for found in before]
        after = [replace(f, depth=f.depth * 1.2) if f.kind is Kind.INTERSECTING else f for f in after]
        assert still_new(before, after) == []


def test_they_hold_when_the_sides_change_places():
    found = crate()
    assert still_new([found], [replace(found, a=found.b, b=found.a, depth=0.12)]) == []


def test_they_hold_for_a_flattened_body():
    sheet = finding(side("Crate"), side("Ground", size=(5, 5, 0)))
    assert still_new([sheet], [moved(sheet, rigid_motion(np.random.default_rng(1), 10))]) == []


@pytest.mark.parametrize(
    ("before", "after", "back"),
    [
        (crate(), crate((0, 0, 0.398), depth=0.102), True),
        (crate(), crate((0, 0, 0.39999), depth=0.10001), False),
        (crate(), crate((0, 0, 0.45), depth=0.05), False),
        (crate(), crate((7, 3, 0.4)), False),
        (crate(depth=0.778), crate((0, 0, 0.35), depth=0.08), True),
        (crate(depth=0.778), crate(depth=0.08), False),
        (crate(), crate((7, 3, 0.4), area=0.3), True),
        (crate(), crate(kind=Kind.CONTAINED), True),
        (crate(), crate((1, 0, 0.4), Kind.Z_FIGHTING, area=1.0), True),
        (crate(), crate((0, 0, 0.52), Kind.NEAR, distance=0.02), False),
        (crate(), crate(kind=Kind.COLLISION, stretch=Stretch(1, 2, 1.0)), True),
        (crate(), finding(side("Crate", (0, 0, 0.4), size=1.2), GROUND, depth=0.2), True),
        (
            crate(),
            finding(side("Crate", (0, 0, 0.4), mesh=Mesh(CUBE.vertices * 2, CUBE.triangles)), GROUND, depth=0.6),
            True,
        ),
        (crate(), finding(side("Crate.001", (0, 0, 0.4)), GROUND), True),
        (crate((0, 0, -0.5), Kind.CONTAINED, depth=0.9), crate(), False),
        (crate(kind=Kind.Z_FIGHTING, area=0.5), crate((1, 0, 0.4), Kind.Z_FIGHTING, area=0.7), True),
        (crate(kind=Kind.Z_FIGHTING, area=0.5), crate((1, 0, 0.4), Kind.Z_FIGHTING, area=0.2), False),
        (crate(kind=Kind.NEAR, distance=0.05), crate((0, 0, 0.38), Kind.NEAR, distance=0.03), True),
        (crate(kind=Kind.NEAR, distance=0.05), crate((0, 0, 0.42), Kind.NEAR, distance=0.07), False),
        (crate(kind=Kind.NEAR, distance=0.05), crate(depth=0.01), True),
        (crate(kind=Kind.FLOATING, distance=0.05), crate((0, 0, 0.6), Kind.FLOATING, distance=0.25), True),
        (crate(kind=Kind.FLOATING, distance=0.05), finding("Crate", "Shelf", Kind.FLOATING, distance=0.02), False),
        (crate(kind=Kind.FLOATING, distance=0.05), finding("Crate", None, Kind.FLOATING), True),
    ],
)
def test_a_finding_comes_back_only_when_it_is_worse(before, after, back):
    assert bool(still_new([before], [after])) == back


def test_renumbered_instances_keep_their_own_acceptances():
    depths = np.random.default_rng(0).uniform(0.05, 0.4, 300)
    before = [rock(n, n / 3, depth) for n, depth in enumerate(depths)]
    after = [rock(n + 1, n / 3, depth) for n, depth in enumerate(depths)]
    after[7], added = rock(8, 7 / 3, depths[7] + 0.01), rock(0, -5, 0.01)
    assert set(still_new(before, [added, *after])) == {added, after[7]}


def test_an_instance_whose_source_was_renamed_stays_accepted():
    assert still_new([rock(0, 1, 0.1)], [rock(0, 1, 0.1, "Boulder")]) == []


def test_each_acceptance_covers_one_finding():
    def joint(n):
        a, b = (side("Kit", (x, 0, 0), instance=f"Wall[{x}]", source="Wall") for x in (2 * n, 2 * n + 1))
        return finding(a, b)

    assert len(still_new([joint(n) for n in range(200)], [joint(n) for n in range(500, 701)])) == 1


def test_stretches_of_a_sweep():
    def hit(start, end, kind=Kind.COLLISION, depth=0.1):
        return crate(kind=kind, stretch=Stretch(start, end, 1.0), depth=depth)

    before, third = [hit(2, 4), hit(10, 13)], hit(1, 1.5)
    assert still_new(before, [hit(2.001, 4.002), hit(15, 18)]) == []
    assert still_new(before, [third, *before]) == [third]
    for worse in hit(2, 6), hit(2, 4, depth=0.2), hit(2.1, 2.2, Kind.TUNNELING):
        assert still_new(before, [worse, before[1]]) == [worse]
