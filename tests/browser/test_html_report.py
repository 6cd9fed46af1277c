"""The HTML report in headless Chromium: `$CHROMIUM`, or the one on the path."""

import os
import shutil
from dataclasses import replace
from datetime import date
from string import ascii_lowercase

import pytest

from collision_check.addon import reports
from collision_check.core.level.findings import Kind, Status
from collision_check.core.level.rules import Effect, Rule, Selector
from support.hostile import PLACES, record_named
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


def test_names_stay_text_in_notes_clips_bones_and_settings(show):
    name = "</script><u>{} $& $'"
    page = show(record_named(name))
    for summary in page.locator(".group summary").all():
        summary.click()
    text = "".join(page.locator("body > :not(script, noscript)").all_text_contents())
    assert {place for place in PLACES if f"{name} {place};" in text} == set(PLACES)
    assert page.locator("u").count() == 0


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


def paths(name="paths.glb"):
    """The deepest of the paths is the last by name."""
    ground = side("Ground", (0, 0, -0.5), (20, 12, 1))
    sunk = [finding(side(f"path_A.{n:03}", (4 * n - 8, 0, 0.4)), ground, depth=0.1 * n) for n in (1, 2, 3)]
    return reports.file_record(name, result_of(*sunk, finding(side("Bench", (0, 4, 0.4)), ground)), figures=True)


def test_the_headline_says_that_files_failed_even_without_scripts(show, browser):
    failed = reports.error_record(AWKWARD_NAMES[0], "<b>cut short")
    page = show(reports.file_record("clean.glb", result_of()), failed)
    assert page.inner_text("#tally") == "1 of 2 files could not be checked. In the rest: none found"
    plain = browser.new_page(java_script_enabled=False)
    plain.goto(page.url)
    assert plain.inner_text("#tally") == page.inner_text("#tally")
    assert plain.locator("noscript li").first.text_content() == f"{AWKWARD_NAMES[0]}: <b>cut short"
    plain.close()
    show(failed, failed).reload()
    assert page.inner_text("#tally") == "No file could be checked"


def test_the_address_holds_the_view_through_a_rebuild(show, dock):
    level = paths("码头 & co/#1+2.glb")
    page = show(dock, level)
    page.click("#files a:text('co/')")
    page.fill("#search", "path")
    page.select_option("#sort", "name")
    page.click("#kind-intersecting")
    page.click(".group summary")
    page.click(".group tr:has-text('path_A.002')")
    address, shown = page.evaluate("location.href"), page.inner_text("#list")
    show(level, paths("new.glb"), dock).goto(address)
    page.reload()
    assert (page.inner_text("#title"), page.inner_text("#list"), page.url) == (level["path"], shown, address)
    assert [page.input_value("#search"), page.input_value("#sort")] == ["path", "name"]
    assert page.inner_text("tr.chosen").startswith("path_A.002")

    for records, gone in ((dock, paths()), level["path"]), ((dock, dock | {"path": level["path"]}), "Finding"):
        show(*records).goto("about:blank")
        page.goto(address)
        assert gone in page.inner_text(".notice:has-text('out of date')")
    page.goto(address.partition("#")[0] + "#1")
    page.wait_for_url("**#file=dock.blend")


def test_a_link_keeps_its_address_while_its_view_is_restored(show):
    """A reload can come at any moment, and takes whatever address was written last."""
    page = show(paths())
    for summary in page.locator(".group summary").all():
        summary.click()
    page.click(".group tr:has-text('path_A.002')")
    address = page.evaluate("location.href")
    assert "cards=" in address and "finding=" in address
    page.add_init_script("window.written = []; history.replaceState = (state, title, url) => written.push(url);")
    page.reload()
    assert page.inner_text("tr.chosen").startswith("path_A.002")
    assert page.evaluate("written") == []


def test_a_groups_worst_stays_in_any_order(show):
    ground = side("Ground", (0, 0, -0.5), (60, 20, 1))
    props = [finding(side(f"Prop{letter}.00{n}"), ground, depth=0.2) for letter in ascii_lowercase for n in (1, 2)]
    page = show(reports.file_record("docks.glb", result_of(*props[:-1], replace(props[-1], depth=54.4))))
    page.select_option("#sort", "name")
    page.click(".fold > summary")
    page.wait_for_url("**folds=*")
    page.reload()
    sizes = page.locator(".size:visible").all_text_contents()
    assert [sizes[0], sizes[1], sizes[-1]] == ["worst: 54.4 m deep", "worst: 20 cm deep", "worst: 54.4 m deep"]
    page.fill("#search", "26 assets \u00d7 Ground")
    assert page.inner_text("#shown") == "52 findings in 26 groups"


def test_a_picture_says_whose_it_is(show):
    page = show(paths())
    page.fill("#search", "path_A.001")
    assert headings(page) == ["path_A.001"] and not page.locator(".thumb").count()
    caption = "Pictured: path_A.003 \u00d7 Ground, the worst of its group, and not path_A.001 \u00d7 Ground"
    page.click("#map", position=page.locator("#map").evaluate(FIND_COLOUR, [0xFF, 0x29, 0x38]))
    assert page.inner_text(".caption") == caption
    page.fill("#search", "path_A")
    page.click(".group summary")
    assert page.inner_text(".caption") == "Pictured: path_A.003 \u00d7 Ground"


def test_a_cards_title_finds_it(show):
    page = show(paths())
    for query in "path_A.*", "path_A.* \u00d7 Ground", "path_a.* x ground":
        page.fill("#search", query)
        assert (headings(page), page.inner_text(".count")) == (["path_A.*"], "3")


def test_a_file_opens_at_its_top_and_a_phone_needs_no_sideways_scrolling(show, dock):
    page = show(*(dock | {"path": f"levels/{'harbour_' * 9}{n}.blend"} for n in range(40)))
    page.set_viewport_size({"width": 390, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.locator("#files a").last.click()
    page.wait_for_selector(".group")
    assert page.evaluate("scrollY") == 0
    page.click(".group summary")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.click("#back")
    playwright.expect(page.locator("#files a").last).to_be_in_viewport()


def test_the_worst_files_come_first(show):
    levels = {
        "clean": [finding("Post", status=Status.ACCEPTED)],
        "one": [finding("Crate")],
        "two": [finding("Crate"), finding("Barrel")],
        "doubled": [finding("Crate", "Crate.001", Kind.DUPLICATE)],
        "marked": [finding("Crate", must_fix=True)],
    }
    page = show(*(reports.file_record(name, result_of(*found), figures=True) for name, found in levels.items()))
    assert page.locator("#files a").all_text_contents() == ["marked", "doubled", "two", "one", "clean"]
    page.fill("#file-search", "o")
    page.click("#order-file")
    page.reload()
    assert page.locator("#files a").all_text_contents() == ["doubled", "one", "two"]


def test_it_says_when_and_how_it_checked_and_what_was_fixed_marked_and_hidden(show):
    name, today = AWKWARD_NAMES[0], date.today()
    settings = {"tolerance": 0.002, "geometry": "colliders", "shape": "hull", "sweep": True, "floating": True}
    summaries = {
        "scene": {"name": name, "view_layer": "Game", "fps": 30},
        "settings": settings | {"audit_colliders": False, "walk": False, "rules": ["ignore Fern with *"]},
        "fixed": [{"kind": "intersecting", "a": name, "b": "Ground", "depth": 0.3}],
    }
    hidden = {finding("Fern"): Rule(Effect.IGNORE, Selector("Fern"))}
    result = result_of(finding("Bench"), finding("Crate", must_fix=True, note=name), summaries=summaries, hidden=hidden)
    page = show(reports.file_record("yard.glb", result, hidden=True))
    assert today <= date.fromisoformat(page.inner_text("#date")[:10]) <= date.today()
    assert page.locator("#conditions li").all_text_contents() == [
        *(f"Scene: {name}", "View Layer: Game", "Tick Rate: 30 Hz (each frame)", "Tolerance: 2 mm"),
        *("Geometry: Colliders", "Shape: Convex Hull", "Floating Props: on"),
    ]
    assert page.inner_text("#tally") == "2 faults, 1 marked must fix, 1 fixed since the baseline"
    assert page.locator("#notices li").all_text_contents() == [
        f"Crate \u00d7 Ground: Intersecting, 10 cm deep \u2013 {name}",
        f"{name} \u00d7 Ground: Intersecting, was 30 cm deep",
        "ignore Fern with *",
        "Fern \u00d7 Ground: Intersecting, 10 cm deep \u2013 ignore Fern with *",
    ]
    page.click("#notices a")
    assert page.inner_text(".group[open] h2") == "Crate \u00d7 Ground"
    page.select_option("#status", "must-fix")
    assert headings(page) == ["Crate"]


def test_a_group_of_tunneling_gives_what_would_do_for_all(show):
    result = every_kind()
    first = next(each for each in result.findings if each.kind is Kind.TUNNELING)
    result.findings = [
        replace(first, safe_speed=speed, clip=clip, stretch=replace(first.stretch, safe_tick_rate=rate))
        for speed, rate, clip in ((12, 243, "Kick"), (3, 4069, "Punch"))
    ]
    text = show(reports.file_record("a.blend", result)).inner_text(".group summary")
    assert "in Kick" in text and "safe up to 3 m/s, needs 4,069 Hz" in text
