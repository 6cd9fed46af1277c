"""The verdict of a run of all checks, in words."""

from ...core.level.verdict import FAULTS, FINE, VERDICT
from .phrases import counted
from .record import Record


def verdict_lines(record: Record) -> dict[str, list[str]]:
    """What is not fine, what is, and what was not looked at, with why and what would look. Empty without a verdict."""
    lines = record.get(VERDICT, ())
    return {
        "not fine": [
            f"{line['title']} ({counted(line['faults'], 'fault')})" for line in lines if line["state"] == FAULTS
        ],
        "fine": [line["title"] for line in lines if line["state"] == FINE],
        "not looked at": [
            f"{line['title']}: {line['why']}" + (f" ({line['how']})" if line["how"] else "")
            for line in lines
            if "why" in line
        ],
    }
