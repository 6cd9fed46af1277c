import base64
import struct
import zlib

import numpy as np
import pytest

from collision_check.addon.reports.figures import level_map
from collision_check.addon.reports.figures.closeup import draw_pair
from collision_check.addon.reports.figures.raster import Camera
from collision_check.core.level.findings import Kind
from collision_check.core.shapes import Mesh
from support.results import CUBE, every_kind, finding, result_of, side


def pixels_of(figure):
    data = base64.b64decode(figure["image"].partition(",")[2])
    width, height = struct.unpack(">II", data[16:24])
    rows = zlib.decompressobj().decompress(data[data.index(b"IDAT") + 4 :])
    return np.frombuffer(rows, np.uint8).reshape(height, width + 1)[:, 1:]


def shade_at(figure, point):
    pixels = pixels_of(figure)
    right, up = np.array(figure["axes"]) @ (np.array(point) - figure["centre"]) / figure["size"]
    return pixels[int((0.5 - up) * pixels.shape[0]), int((0.5 + right) * pixels.shape[1])]


@pytest.mark.parametrize("nearest", [np.inf, 10])
def test_the_depth_buffer_agrees_with_a_ray_for_each_pixel(nearest):
    corners = np.random.default_rng(0).uniform(-20, 60, (15, 3, 3))
    layer = Camera(np.zeros(3), np.eye(3), 1.0, 48, 32).draw(corners, nearest)
    y, x = np.mgrid[:32, :48] + 0.5
    plane = np.concatenate([corners[:, :, :2], np.ones((15, 3, 1))], axis=2)
    weights = np.einsum("yxi,tij->yxtj", np.stack([x, y, np.ones_like(x)], axis=2), np.linalg.inv(plane))
    heights = (weights * corners[:, :, 2]).sum(axis=3)
    heights[(weights < 0).any(axis=3) | (heights > nearest)] = -np.inf
    assert len(np.unique(layer.triangle)) > 4
    assert (layer.triangle == np.where(np.isinf(heights.max(axis=2)), -1, heights.argmax(axis=2))).all()
    np.testing.assert_allclose(layer.nearness, heights.max(axis=2), atol=1e-5)


def test_a_picture_shows_what_its_kind_is_about():
    shows = {found.a.body.object: draw_pair(found)["shows"] for found in every_kind().findings}
    assert {"first", "second", "covered", "crossing"} == set(shows["Tree.002"])
    assert {"ghost", "path"} <= set(shows["Bullet"])
    assert "patch" in shows["Tile"]
    assert shows["Lamp"] == ["first"]


def test_what_stands_in_a_smaller_floor_tile_is_shown_rather_than_the_underside():
    tile, up = side("Tile", size=(2, 2, 0.2)), (0.0, 0.0, 1.0)
    assert draw_pair(finding(tile, side("Tree", (0, 0, 3), (3, 3, 6)), normal=up))["swapped"]
    assert not draw_pair(finding(tile, side("Ceiling", (0, 0, 0.5), (30, 30, 1)), normal=up))["swapped"]


@pytest.mark.parametrize("size", [0, 1e-4, (1, 1, 0), -1, 1e6])
def test_odd_scales_far_away_draw_without_a_warning(size):
    a, b = side("A", (1e5, 0, 0), size), side("B", (1e5, 0, 0), size)
    found = finding(a, b, Kind.DUPLICATE, normal=(0.0, 0.0, 0.0))
    assert pixels_of(draw_pair(found)).any() == (size != 0)
    assert pixels_of(level_map.draw_map(result_of(found).level, [found])).any() == (size != 0)


@pytest.mark.parametrize("triangles", [10**6, 24])
def test_the_map_looks_through_the_sky_and_shows_height(monkeypatch, triangles):
    sky = side("Sky", size=1000, mesh=Mesh(CUBE.vertices, CUBE.triangles[:, ::-1]))
    ground, tower = side("Ground", (0, 0, -0.5), (20, 10, 1)), side("Tower", (6, 3, 2), (2, -2, 4))
    pairs = [finding(tower, ground), *(finding(side(f"Crate{n}", (-n, -4, 0)), ground) for n in range(9))]
    if triangles > 100:
        pairs.append(finding(sky, ground))
    monkeypatch.setattr(level_map, "_MAX_TRIANGLES", triangles)
    figure = level_map.draw_map(result_of(*pairs).level, pairs[:1])
    assert figure["view"] == "top"
    assert figure["size"][0] < 30
    assert shade_at(figure, (6, 3, 0)) > shade_at(figure, (6, -3, 0)) == shade_at(figure, (-6, 3, 0)) > 0


def test_a_side_scroller_is_mapped_from_the_front():
    found = finding(side("Ledge", (30, 0, 12)), side("Ground", size=(80, 2, 1)))
    figure = level_map.draw_map(result_of(found).level, [found])
    assert figure["view"] == "front"
    assert shade_at(figure, (30, 0, 12)) > shade_at(figure, (-30, 0, 12)) == 0
