"""One HTML page that needs nothing else: its data, pictures, style and script are all inside."""

import base64
import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import Template

from ...core.level.kinds import Kind, all_measures
from . import phrases
from .record import EXTRAS, Record, is_new_fault

_PAGE = Path(__file__).parent / "page"
_SCRIPTS = "common.js", "map.js", "timeline.js", "cards.js", "main.js"
_FIGURE_BYTES = 60_000_000  # Browsers still open a page of this size in a few seconds.


def format_html(records: Sequence[Record]) -> str:
    tally = phrases.tally(records)
    data = {"status": phrases.outcome_of(*records), "tally": tally, "verdicts": phrases.verdicts(records)}
    text = json.dumps(
        data | {"kinds": {kind: _kind(kind) for kind in Kind}, "files": list(_files(records))},
        allow_nan=False,
        separators=(",", ":"),
    )
    script = "\n".join(map(_read, _SCRIPTS))
    return Template(_read("page.html")).substitute(
        style=_read("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        tally=tally.capitalize(),
        data=text.replace("<", "\\u003c"),  # No name can then end the element that holds the data.
    )


def _kind(kind: Kind) -> Record:
    """Its row of the table, with the measures for each reason, and under "" for none."""
    traits = kind.traits
    return {
        "name": traits.label,
        "meaning": f"{traits.meaning}.",
        "colour": "#" + bytes(round(255 * part) for part in traits.color).hex(),
        **{key: getattr(traits, key) for key in ("symbol", "fault", "alone", "dimensioned")},
        "reasons": {name: reason.label for name, reason in traits.reasons.items()},
        "measures": {
            reason: [[m.key, m.unit, m.title, m.phrase, m.absent == 0] for m in all_measures(kind, reason).values()]
            for reason in ("", *traits.reasons)
        },
    }


def _read(name: str) -> str:
    return (_PAGE / name).read_text("utf-8")


def _files(records: Sequence[Record]) -> Iterator[Record]:
    for record, figures in zip(records, _figures_that_fit(records), strict=True):
        warnings = list(record["warnings"])
        if record.get("figures") and not figures:
            warnings.append("The report had no room for this file's pictures; check the file alone to see them")
        yield {key: value for key, value in record.items() if key not in EXTRAS} | {
            "status": phrases.outcome_of(record),
            "tally": phrases.tally([record]),
            "coverage": "" if record["error"] else phrases.coverage(record),
            "unchecked": [phrases.describe_unchecked(entry) for entry in record["unchecked"]],
            "warnings": warnings,
            "figures": figures,
        }


def _figures_that_fit(records: Sequence[Record]) -> list[Record | None]:
    """The figures that fit the page's size limit, those of files with new faults first."""
    kept: list[Record | None] = [None] * len(records)
    room = _FIGURE_BYTES
    for row in sorted(range(len(records)), key=lambda row: not any(map(is_new_fault, records[row]["groups"]))):
        if figures := records[row].get("figures"):
            size = sum(len(each["image"]) for each in (figures["map"], *figures["pictures"]) if each)
            if size <= room:
                kept[row], room = figures, room - size
    return kept
