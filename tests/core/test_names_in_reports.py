"""Users' names, notes and patterns stay text in each part of each report."""

import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest

from collision_check.addon import reports
from support.hostile import NAMES, PLACES, record_named

IN_SUMMARIES = {"file", "goal", "note", "clip", "bone", "other bone", "start", "whole"}


def places_in(text, name):
    return {place for place in PLACES if f"{name} {place};" in text}


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(name):
    record = record_named(name)
    shown = reports.printable(name)

    summary = reports.file_summary(record)
    assert places_in(summary, shown) >= IN_SUMMARIES
    assert all(line.isprintable() for line in summary.split("\n"))

    suites = ElementTree.fromstring(reports.format_report("junit", [record]))
    assert places_in("".join([*suites.itertext(), suites[0].get("name")]), shown) >= IN_SUMMARIES
    assert suites.find(".//b") is None

    cells = [cell for row in csv.reader(io.StringIO(reports.format_report("csv", [record]))) for cell in row]
    assert places_in("".join(cells), shown) >= IN_SUMMARIES
    assert not any(cell.startswith(("=", "@")) for cell in cells)

    page = reports.format_report("html", [record])
    (data,) = re.findall(r'<script[^>]*"application/json"[^>]*>(.*?)</script>', page, re.DOTALL)
    assert places_in(json.dumps(json.loads(data)), json.dumps(name)[1:-1]) == set(PLACES)
    assert "<" not in name or name not in page

    assert json.loads(reports.format_report("json", [record]))["files"][0]["not_compared"] == record["not_compared"]
