"""The report's map in headless Chromium: storeys, the floor that is reached, and the paths."""

from dataclasses import asdict, replace

import numpy as np
from browser.test_html_report import browser, pytestmark, show  # noqa: F401

from collision_check.addon import reports
from collision_check.core.level.findings import Kind, Layer, Marks
from collision_check.core.level.options import Preset
from collision_check.core.level.walk import PRESETS, REACHED
from support.results import finding, result_of, side

# How many pixels of a canvas are green, and how many are of one colour.
COUNT = """(canvas, [r, g, b]) => {
  const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let green = 0, same = 0;
  for (let i = 0; i < data.length; i += 4) {
    green += data[i + 1] > data[i] + 50 && data[i + 1] > data[i + 2] + 20;
    same += data[i] === r && data[i + 1] === g && data[i + 2] === b;
  }
  return [green, same];
}"""


def counts(page, kind):
    page.evaluate("Promise.all(levelMap.images.map((image) => image.decode())).then(() => levelMap.draw())")
    return page.locator("#map").evaluate(COUNT, [round(255 * part) for part in kind.traits.color])


def house(*findings, **values):
    """Floors at 0 and 3 m, under a roof at 6 m."""
    slabs = [side(f"Slab{z}", (0, 0, z - 0.15), (20, 12, 0.3)) for z in (0, 3, 6)]
    level = result_of(*(finding(slab, slab) for slab in slabs)).level
    return reports.file_record("house.blend", replace(result_of(*findings, **values), level=level), figures=True)


def pressed(page):
    return page.inner_text("#storeys [aria-pressed=true]")


def test_a_check_opens_on_the_storey_of_its_findings_and_follows_the_chosen_one(show):  # noqa: F811
    below = finding(side("Crate", (-5, 0, 0.2)), kind=Kind.DUPLICATE)
    page = show(house(below, *(finding(side(f"Bed.00{x}", (x, 2, 3.2))) for x in (2, 6))))
    assert page.locator("#storeys button").all_text_contents() == ["Floor at 0 m", "Floor at 3 m", "Roofs"]
    assert pressed(page) == "Floor at 3 m"
    assert counts(page, Kind.DUPLICATE)[1] == 0 < counts(page, Kind.INTERSECTING)[1]
    page.evaluate("jumpTo(view.findings.find((finding) => finding.kind === 'duplicate'))")
    assert pressed(page) == "Floor at 0 m"
    assert not page.is_visible("#map-legend")


def test_a_walk_shows_its_floor_and_its_path_under_the_roof(show):  # noqa: F811
    floor = np.array([(-9, -5, 0.03), (9, -5, 0.03), (9, 5, 0.03)])[None]
    marks = Marks(path=np.array([(-7.0, -4.5, 0), (7, -4, 0), (7, 3, 0)]))
    trap = replace(finding(side("Pit", (7, 3, 0)), kind=Kind.TRAP, area=1.0, marks=marks), b=None)
    walk = {"starts": [[-7, -4.5, 0]], "reached_area": 90.0, "unreached_area": 0.0, "whole_level": True}
    walk["player"] = asdict(PRESETS[Preset.UNREAL])
    page = show(house(trap, summaries={"walk": walk}, layers={"reached": Layer(REACHED, floor)}))
    assert page.locator("#storeys button").all_text_contents() == ["Floor at 0 m", "Roofs"]
    assert "90 m\u00b2" in page.inner_text("#map-legend")
    green, marker = counts(page, Kind.TRAP)
    page.evaluate("jumpTo(view.findings[0])")
    assert green > 30_000 and counts(page, Kind.TRAP)[1] > marker + 1000
    page.click("#storeys button:text-is('Roofs')")
    assert counts(page, Kind.TRAP)[0] == 0
