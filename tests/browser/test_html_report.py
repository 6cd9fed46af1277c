"""The HTML report in headless Chromium: `$CHROMIUM`, or the one on the path."""

import os
import shutil
from dataclasses import replace
from string import ascii_lowercase

import pytest

from collision_check.addon import reports
from support.results import AWKWARD_NAMES, awkward, every_kind, finding, result_of, side

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

# The middle of the pixels of one colour on a canvas, in CSS pixels.
FIND_COLOUR = """(canvas, [r, g, b]) => {
  const {data, width} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let x = 0, y = 0, n = 0;
  for (let i = 0; i < data.length; i += 4)
    if (data[i] === r && data[i + 1] === g && data[i + 2] === b) {
      x += i / 4 % width; y += Math.floor(i / 4 / width); n++;
    }
  return n ? {x: x / n, y: y / n} : null;
}"""
TUNNELING, Z_FIGHTING, COLLISION = [0x40, 0xD9, 0xFF], [0xFF, 0xF2, 0x40], [0xFF, 0x99, 0x00]


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def dock():
    return reports.file_record("dock.blend", every_kind(), figures=True)


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report of some records. The test fails if the page logs an error or asks for another file."""
    page, trouble, path = browser.new_page(viewport={"width": 1400, "height": 900}), [], tmp_path / "report.html"
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("request", lambda request: request.url.startswith(("data:", path.as_uri())) or trouble.append(request.url))

    def open_report(*records):
        reports.write_report("html", path, records)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert trouble == []


def headings(page):
    return [text.split(" \u00d7 ")[0] for text in page.locator(".group h2").all_text_contents()]


def test_groups_come_worst_first_with_pictures_and_nothing_is_kept_quiet(show, dock):
    page = show(dock)
    assert headings(page) == ["Bullet", "Tile", "Door", "Tree.*", "Lamp", "Rocks / Boulder[3]", "Crate"]
    assert page.locator(".thumb").first.evaluate("image => image.decode().then(() => image.naturalWidth)") == 560
    assert "4 hidden by rules" in page.inner_text("#tally")
    assert "Crane: its library is missing" in page.inner_text("#notices")


def test_filtering_and_sorting(show, dock):
    page = show(dock)
    page.select_option("#sort", "count")
    assert headings(page)[0] == "Tree.*"
    page.select_option("#sort", "time")
    assert headings(page)[:2] == ["Door", "Bullet"]
    page.select_option("#sort", "name")
    page.fill("#search", "WALL")
    assert headings(page) == ["Bullet", "Door"]
    page.click("#kind-collision")
    assert headings(page) == ["Door"]
    assert page.locator("#map").evaluate(FIND_COLOUR, TUNNELING) is None
    page.click("#kind-collision")
    page.fill("#search", "fence")
    assert headings(page) == []
    page.select_option("#status", "accepted")
    assert headings(page) == ["Post"]


def test_a_marker_stands_where_its_finding_is_and_opens_it(show, dock):
    page = show(dock)
    level_map = page.locator("#map")
    tile, door = (level_map.evaluate(FIND_COLOUR, colour) for colour in (Z_FIGHTING, COLLISION))
    assert (door["x"] - tile["x"]) / (tile["y"] - door["y"]) == pytest.approx(12.3 / 1, rel=0.1)
    level_map.click(position=tile)
    assert page.inner_text(".group[open] h2") == "Tile \u00d7 Ground"
    assert "1 m\u00b2" in page.inner_text("tr.chosen")
    page.click("#zoom-in")
    assert level_map.evaluate(FIND_COLOUR, Z_FIGHTING)["x"] < tile["x"] - 20


def test_a_band_on_the_timeline_opens_its_finding(show, dock):
    page = show(dock)
    timeline = page.locator("#timeline")
    shot, door = (timeline.evaluate(FIND_COLOUR, colour) for colour in (TUNNELING, COLLISION))
    assert shot["x"] > door["x"]
    timeline.click(position=shot)
    assert "5.42\u20135.44" in page.inner_text("tr.chosen")
    assert "1,200 Hz" in page.inner_text("tr.chosen")


def test_a_long_list_is_folded_and_a_marker_opens_the_fold(show):
    ground = side("Ground", (0, 0, -0.5), (60, 20, 1))
    props = [finding(side(f"Prop{letter}", (2 * n - 20, 0, 0.4)), ground) for n, letter in enumerate(ascii_lowercase)]
    props[0] = replace(props[0], point=(0, 0, 0), depth=0.2)
    page = show(reports.file_record("yard.glb", result_of(*props), figures=True))
    assert page.locator(".group h2:visible").all_text_contents() == ["26 assets \u00d7 Ground"]
    page.click("#map")
    assert page.inner_text("tr.chosen").startswith("Propa")


def test_names_stay_text(show):
    page = show(reports.file_record(AWKWARD_NAMES[0], awkward(), figures=True))
    for summary in page.locator(".group summary").all():
        summary.click()
    assert set(headings(page)) == {f"{name} / {name}" for name in AWKWARD_NAMES}
    assert page.title().startswith(AWKWARD_NAMES[0])
    assert page.locator("img:not([src^='data:'])").count() == 0


def test_a_batch_lists_its_files_with_failures_first(show, dock):
    page = show(reports.file_record("clean.glb", result_of()), dock, reports.error_record("cut.blend", "cut short"))
    assert page.locator("#files a").all_text_contents() == ["cut.blend", "dock.blend", "clean.glb"]
    assert "cut short" in page.inner_text("#files")
    page.click("th button:text-is('File')")
    assert page.locator("#files a").all_text_contents() == ["clean.glb", "cut.blend", "dock.blend"]
    page.click("#files a:text('dock')")
    page.wait_for_selector(".group")
    page.click("#back")
    page.click("#files a:text('clean')")
    page.wait_for_selector("#tally.clean")
    assert not page.is_visible("#level")


def test_ten_thousand_findings_are_shown_a_page_at_a_time(show):
    ground = side("Ground", (100, 100, -0.5), (210, 210, 1))
    rocks = [finding(side(f"Rock.{n:04}", (n % 100 * 2, n // 100 * 2, 0.4)), ground) for n in range(10_000)]
    rocks[-1] = replace(rocks[-1], depth=0.01)
    page = show(reports.file_record("scatter.blend", result_of(*rocks), figures=True))
    page.click(".group summary")
    assert page.locator(".group tbody tr").count() == 25
    page.click(".group .more")
    assert page.locator(".group tbody tr").count() == 50
    page.fill("#search", "rock.9999")
    assert page.inner_text("#shown") == "1 of 10,000 findings in 1 group"
