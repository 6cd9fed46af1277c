"""A table for spreadsheets: a row for each finding, and for each error, warning and thing not checked."""

import csv
import io
from collections.abc import Iterator, Sequence

from ...core.level.kinds import MEASURES, NAMES
from .phrases import printable
from .record import Record

_MEASURES = "depth", "distance", "area", "frame", "start", "end", "speed", "safe_tick_rate"
_COLUMNS = "file", "kind", "status", "a", "a_instance", "b", "b_instance", *_MEASURES, "x", "y", "z", "note", "id"
_OPTIONAL = [key for key in ("reason", *(measure.key for measure in MEASURES), "must_fix") if key not in _COLUMNS]
_OPTIONAL += ["deepest_frame", "closest_frame", *NAMES]
# Spreadsheets run a cell that starts with one of these as a formula, also in their full-width forms.
_FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def format_csv(records: Sequence[Record]) -> str:
    text = io.StringIO()
    text.write("\N{BYTE ORDER MARK}")  # Without it, Excel does not read UTF-8.
    # Quoting all text keeps a name in one cell even where the spreadsheet splits at semicolons.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    used = {key for record in records for finding in record["findings"] for key in finding}
    columns = [*_COLUMNS, *(key for key in _OPTIONAL if key in used)]  # At the end, so that no column moves.
    text.write(",".join(columns) + "\r\n")
    for record in records:
        for row in _rows(record):
            row["file"] = record["path"]
            writer.writerow(_cell(row.get(column)) for column in columns)
    return text.getvalue()


def _rows(record: Record) -> Iterator[Record]:
    if record["error"]:
        yield {"kind": "error", "note": record["error"]}
    hidden = (finding | {"status": "hidden", "note": finding["rule"]} for finding in record.get("hidden", ()))
    for finding in *record["findings"], *hidden:
        row = finding | dict(zip("xyz", finding.get("point", ()), strict=False))
        for side in "a", "b":
            body = finding[side] or {}
            row |= {side: body.get("object"), f"{side}_instance": body.get("instance")}
        yield row
    for entry in record["unchecked"]:
        yield entry | {"kind": "unchecked", "a": entry["object"], "b": entry.get("other"), "note": entry["reason"]}
    for warning in record["warnings"]:
        yield {"kind": "warning", "note": warning}


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_SIGNS) else text
