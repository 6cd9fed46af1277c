"""Signed distances against independent oracles, and the properties that every cell of the table must have."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from collision_check import core
from collision_check.core import dispatch
from collision_check.core.convex import epa, gjk
from collision_check.core.convex.distance import gjk_epa
from collision_check.core.shapes.posed import posed_pairs
from support import convex_cases
from support.convex_oracles import KINDS, LAYOUTS, faults, on_sphere, pose, random_pairs, turns

REPORTS = json.loads(Path(convex_cases.__file__).with_name("convex_reports.json").read_text(encoding="utf-8"))
SPECIAL_CELLS = [kinds for kinds in dispatch.TABLE if set(kinds) <= set(KINDS)]


def arguments_of(records):
    arguments = []
    for side in "ab":
        parts = [dict(record[side]) for record in records]
        poses = np.array([part.pop("matrix") for part in parts])
        arguments += [[getattr(core, part.pop("type").capitalize())(**part) for part in parts], poses]
    return arguments


def general(*arguments):
    return gjk_epa(*posed_pairs(*arguments))


@pytest.mark.parametrize("query", [core.signed_distance, general])
@pytest.mark.parametrize("report", REPORTS, ids=lambda report: report["name"])
def test_faults_reported_in_other_libraries(report, query):
    arguments = arguments_of([report])
    contacts = query(*arguments)
    assert contacts.distance[0] == pytest.approx(report["signed_distance"], abs=1e-7)
    assert not faults(arguments, contacts, search=False)


def test_rounded_polytopes_match_the_hull_of_their_difference():
    records = convex_cases.cases(seed=11, count=360)
    arguments = arguments_of(records)
    truth, slack = np.array([(record["signed_distance"], 1e-7 * record["size"]) for record in records]).T
    assert (truth > slack).sum() > 50 and (truth < -slack).sum() > 50 and (abs(truth) <= slack).sum() > 30
    for contacts in core.signed_distance(*arguments), general(*arguments):
        assert contacts.decided.all()
        assert (abs(contacts.distance - truth) <= slack).all()
    assert ((core.intersects(*arguments) == (truth < 0)) | (abs(truth) <= slack)).all()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_kind_in_every_layout_is_right_and_decided(layout):
    arguments = random_pairs(3, 110, layout)
    contacts = core.signed_distance(*arguments)
    assert (contacts.distance < 0).sum() >= 5
    assert not faults(arguments, contacts)
    assert (core.intersects(*arguments) == (contacts.distance <= 0)).all()


@pytest.mark.parametrize("kinds", SPECIAL_CELLS, ids=lambda kinds: "-".join(kind.__name__ for kind in kinds))
def test_each_cell_agrees_with_gjk_and_epa_in_both_orders(kinds):
    for layout, order in product(("rigid", "scaled", "affine", "grid", "flattened", "needles"), (1, -1)):
        arguments = random_pairs(5, 30, layout, *([kind] for kind in kinds[::order]))
        contacts = core.signed_distance(*arguments)
        assert contacts.distance == pytest.approx(general(*arguments).distance, abs=1e-7)
        assert not faults(arguments, contacts, search=False)
        assert (core.intersects(*arguments) == (contacts.distance <= 0)).all()


@pytest.mark.parametrize("layout", ["rigid", "affine"])
def test_swapping_or_moving_both_shapes_changes_nothing(layout):
    a, pose_a, b, pose_b = random_pairs(7, 150, layout)
    contacts = core.signed_distance(a, pose_a, b, pose_b)
    swapped = core.signed_distance(b, pose_b, a, pose_a)
    move = pose((1e4, -3e3, 20), -turns(np.random.default_rng(0), 1)[0])
    moved = core.signed_distance(a, move @ pose_a, b, move @ pose_b)
    assert swapped.distance == pytest.approx(contacts.distance, abs=1e-8)
    assert moved.distance == pytest.approx(contacts.distance, abs=1e-8)
    apart = contacts.distance > 0.01
    assert swapped.normal[apart] == pytest.approx(-contacts.normal[apart], abs=1e-3)
    assert moved.normal[apart] == pytest.approx(contacts.normal[apart] @ move[:3, :3].T, abs=1e-3)


@pytest.mark.parametrize("layout", ["rigid", "affine", "grid"])
def test_moving_by_the_depth_just_frees_a_pair(layout):
    a, pose_a, b, pose_b = random_pairs(9, 150, layout)
    contacts = core.signed_distance(a, pose_a, b, pose_b)
    deep = contacts.distance < -1e-3
    assert deep.sum() > 50
    for extra, hit in (1e-6, False), (-1e-6, True):
        moved = pose_b.copy()
        moved[:, :3, 3] += (extra - contacts.distance)[:, None] * contacts.normal
        assert (core.intersects(a, pose_a, b, moved)[deep] == hit).all()


@pytest.mark.parametrize(
    ("a", "scale", "b", "depth"),
    [
        (core.Cylinder(1, 5), 1, core.Cylinder(0.5, 5), 1.5),
        (core.Cylinder(1, 5), 1, core.Capsule(0.5, 1), 1.5),
        (core.Cone(1, 1), 1, core.Sphere(0.1), 0.1 + 5**-0.5),
        (core.Cylinder(0.5, 0.5), 1, core.Box([1, 1, 0.5]), 1.0),
        (core.Sphere(1), (1, 2, 3), core.Sphere(1), 2.0),
        (core.Sphere(1), (1, 1.0001, 0.9999), core.Sphere(1), 1.9999),
        (core.Sphere(1), (1, 1, 2), core.Sphere(0), 1.0),
    ],
    ids=repr,
)
def test_concentric_round_shapes(a, scale, b, depth):
    turn = pose(linear=turns(np.random.default_rng(1), 1)[0])
    contacts = core.signed_distance(a, turn @ pose(linear=np.eye(3) * scale), b, turn)
    assert contacts.decided[0]
    assert contacts.distance[0] == pytest.approx(-depth, abs=1e-8)


def test_the_better_of_two_ways_out_of_a_cone_is_found():
    arguments = [part[94:95] for part in random_pairs(31, 600, "concentric")]
    assert (type(arguments[0][0]), type(arguments[2][0])) == (core.Sphere, core.Cone)
    assert not faults(arguments, core.signed_distance(*arguments))


def test_hulls_of_very_mixed_sizes():
    rng = np.random.default_rng(2)
    hulls = [core.Hull(on_sphere(rng, count)) for count in (1, 2, 8, 8, 9, 30, 31, 512, 513, 700, 5000)]
    _, pose_a, _, pose_b = random_pairs(2, 60, "scaled")
    arguments = list(rng.choice(hulls, 60)), pose_a, list(rng.choice(hulls, 60)), pose_b
    assert not faults(arguments, core.signed_distance(*arguments), search=False)


def test_a_finely_faceted_hull_on_itself_is_as_deep_as_its_least_width():
    points = on_sphere(np.random.default_rng(3), 600)
    points = np.vstack([points, -points])  # Its difference with itself is then itself, doubled.
    hull = core.Hull(points)
    contacts = core.signed_distance(hull, pose(), hull, [pose(), pose((1e-4, 0, 0))])
    planes = ConvexHull(2 * points).equations
    assert contacts.decided.all()
    assert contacts.distance == pytest.approx([planes[:, 3].max(), (planes @ [1e-4, 0, 0, 1]).max()], abs=1e-8)


@pytest.mark.parametrize("meshed", ["a", "b", "ab"])
def test_the_mesh_cells_agree_with_gjk_and_epa_on_convex_solids(meshed):
    kinds = [[core.Box] if side in meshed else KINDS for side in "ab"]
    a, pose_a, b, pose_b = random_pairs(8, 40, "affine", *kinds)
    expected = general(a, pose_a, b, pose_b).distance
    a, b = (
        [core.Mesh(*core.tessellate(shape, 0)) for shape in shapes] if side in meshed else shapes
        for side, shapes in (("a", a), ("b", b))
    )
    assert core.signed_distance(a, pose_a, b, pose_b).distance == pytest.approx(expected, abs=1e-7)
    assert (core.intersects(a, pose_a, b, pose_b) == (expected <= 0)).all()


@pytest.mark.parametrize("scale", [1e-25, 1e-6, 1e6, 1e25])
def test_answers_scale_with_the_scene(scale):
    a, pose_a, b, pose_b = random_pairs(4, 80, "rigid")
    zoom = pose(linear=np.eye(3) * scale)
    contacts = core.signed_distance(a, zoom @ pose_a, b, zoom @ pose_b)
    assert contacts.decided.all()
    assert contacts.distance / scale == pytest.approx(core.signed_distance(a, pose_a, b, pose_b).distance, abs=1e-8)


def test_shapes_of_no_size_are_points():
    dots = [core.Sphere(0), core.Box([0, 0, 0]), core.Hull([[0, 0, 0]])]
    dots += [kind(0, 0) for kind in (core.Capsule, core.Cylinder, core.Cone)]
    a, b = zip(*product(dots, dots), strict=True)
    for place, distance in ((0, 0, 0), 0), ((3, 0, 4), 5):
        contacts = core.signed_distance(a, pose(), b, pose(place))
        assert contacts.decided.all()
        assert contacts.distance == pytest.approx(distance)
        assert np.linalg.norm(contacts.normal, axis=1) == pytest.approx(1)
        assert (core.intersects(a, pose(), b, pose(place)) == (distance == 0)).all()


def test_a_search_cut_short_is_undecided_and_errs_toward_a_hit(monkeypatch):
    arguments = random_pairs(6, 200, "affine", [core.Sphere, core.Cylinder], [core.Cone])
    truth = core.signed_distance(*arguments).distance
    monkeypatch.setattr(gjk, "MAX_STEPS", 2)
    monkeypatch.setattr(epa, "MAX_STEPS", 1)
    contacts = core.signed_distance(*arguments)
    assert (~contacts.decided).sum() > 100
    assert (contacts.distance <= truth + 1e-7).all()
    assert contacts.distance[contacts.decided] == pytest.approx(truth[contacts.decided], abs=1e-6)
    assert core.intersects(*arguments)[truth <= 0].all()
    assert np.isfinite([contacts.point_a, contacts.point_b, contacts.normal]).all()
