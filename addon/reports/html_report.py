"""One HTML page that needs nothing else: its data, pictures, style and script are all inside."""

import base64
import hashlib
import html
import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from string import Template

from ...core.level.kinds import NAMES, REMEDIES, Kind, all_measures
from . import phrases
from .conditions import conditions
from .record import CLEAN, ERROR, EXTRAS, FAULTS, INCOMPLETE, Record, is_new_fault
from .verdict import verdict_lines

_PAGE = Path(__file__).parent / "page"
_SCRIPTS = "common.js", "map.js", "timeline.js", "cards.js", "files.js", "main.js"
_FIGURE_BYTES = 60_000_000  # Browsers still open a page of this size in a few seconds.
_RESULTS = {  # Worst first.
    ERROR: "Failed",
    FAULTS: "Faults",
    INCOMPLETE: "Not fully checked",
    phrases.NOTHING_COMPARED: "Nothing compared",
    CLEAN: "Clean",
}


def format_html(records: Sequence[Record]) -> str:
    headline, files = phrases.headline(records), list(_files(records))
    data = {"status": phrases.outcome_of(*records), "tally": headline, "verdicts": phrases.verdicts(records)}
    tables: Record = {"kinds": {kind: _kind(kind) for kind in Kind}, "names": NAMES}
    tables["remedies"] = {key: strictest.__name__ for key, strictest in REMEDIES.items()}
    text = json.dumps(data | tables | {"files": files}, allow_nan=False, separators=(",", ":"))
    lines = (f"{file['path']}: {file['error'] or file['tally']}" for file in sorted(files, key=lambda f: f["place"]))
    script = "\n".join(map(_read, _SCRIPTS))
    return Template(_read("page.html")).substitute(
        style=_read("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        date=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M UTC%z"),
        tally=html.escape(headline),
        files="".join(f"<li>{html.escape(phrases.printable(line))}</li>" for line in lines),
        data=text.replace("<", "\\u003c"),  # No name can then end the element that holds the data.
    )


def _kind(kind: Kind) -> Record:
    """Its row of the table, with the measures for each reason, and under "" for none."""
    traits = kind.traits
    return {
        "name": traits.label,
        "meaning": f"{traits.meaning}.",
        "colour": "#" + bytes(round(255 * part) for part in traits.color).hex(),
        **{key: getattr(traits, key) for key in ("symbol", "fault", "alone", "dimensioned", "headline")},
        "reasons": {name: reason.label for name, reason in traits.reasons.items()},
        "measures": {
            reason: [[m.key, m.unit, m.title, m.phrase, m.absent == 0] for m in all_measures(kind, reason).values()]
            for reason in ("", *traits.reasons)
        },
    }


def _read(name: str) -> str:
    return (_PAGE / name).read_text("utf-8")


def _files(records: Sequence[Record]) -> Iterator[Record]:
    places = {row: place for place, row in enumerate(sorted(range(len(records)), key=lambda row: _rank(records[row])))}
    standings = sorted({_standing(record) for record in records}, reverse=True)
    for row, (record, figures) in enumerate(zip(records, _figures_that_fit(records), strict=True)):
        warnings = list(record["warnings"])
        if record.get("figures") and not figures:
            warnings.append("The report had no room for this file's pictures; check the file alone to see them")
        status = phrases.outcome_of(record)
        yield {key: value for key, value in record.items() if key not in EXTRAS} | {
            "status": status,
            "result": ": ".join(filter(None, (_RESULTS[status], record["error"]))),
            "place": places[row],
            "severity": 1 + standings.index(_standing(record)) if status == FAULTS else 0,
            "tally": phrases.headline([record]),
            "coverage": "" if record["error"] else phrases.coverage(record),
            "conditions": list(conditions(record)),
            "unchecked": [phrases.describe_unchecked(entry, phrases.TIMES) for entry in record["unchecked"]],
            "fixed": list(map(phrases.describe_fixed, record.get("fixed", ()))),
            "verdict": verdict_lines(record),
            "warnings": warnings,
            "figures": figures,
        }


def _rank(record: Record) -> tuple[int, int, tuple[int, ...], int, int]:
    """Sort key: by result, then by what must be fixed, by the worst fault, and by how many there are."""
    faults = [group for group in record["groups"] if is_new_fault(group)]
    marked, count = (sum(g["count"] for g in own) for own in ([g for g in faults if g.get("must_fix")], faults))
    return (
        list(_RESULTS).index(phrases.outcome_of(record)),
        -marked,
        _standing(record),
        -count,
        -len(record["unchecked"]),
    )


def _standing(record: Record) -> tuple[int, ...]:
    return tuple(record.get("standing", ()))


def _figures_that_fit(records: Sequence[Record]) -> list[Record | None]:
    """The figures that fit the page's size limit, those of the worst files first."""
    kept: list[Record | None] = [None] * len(records)
    room = _FIGURE_BYTES
    for row in sorted(range(len(records)), key=lambda row: _rank(records[row])):
        if figures := records[row].get("figures"):
            maps = [figures["map"], *figures["map"]["storeys"]] if figures["map"] else []
            size = sum(len(each["image"]) for each in (*maps, *figures["pictures"]) if each)
            if size <= room:
                kept[row], room = figures, room - size
    return kept
