"""The summary that a person reads in a terminal or a build log. All of its own text is ASCII."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from ...core.level.filters import asset_name
from ...core.level.findings import Status
from . import phrases
from .phrases import counted, printable
from .record import CLEAN, ERROR, FAULTS, INCOMPLETE, Record, grouped, is_new_fault
from .verdict import verdict_lines

_RED, _GREEN, _YELLOW, _BOLD, _DIM = "31", "32", "33", "1", "2"
_STATUS_COLOURS = {CLEAN: _GREEN, FAULTS: _RED, ERROR: _RED, INCOMPLETE: _YELLOW, phrases.NOTHING_COMPARED: _YELLOW}
_MAX_GROUPS = 30
_MAX_NOTES = 10
_KIND_COLUMN = 12
_NAME_COLUMN = 60  # Longer names push their own row's figures along, rather than every row's.


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not stream.isatty():
        return False
    # The old Windows console prints escape codes as they are; newer terminals announce themselves.
    return os.name != "nt" or any(name in os.environ for name in ("WT_SESSION", "TERM", "TERM_PROGRAM"))


def file_summary(record: Record, *, colour: bool = False) -> str:
    """A few lines, without a final line break: the verdict, a row for each new group, and what was not checked."""
    title = _paint(printable(record["path"]), _BOLD, colour)
    if record["error"]:
        return f"{title}: {_paint('error: ' + printable(record['error']), _RED, colour)}"
    lines = [f"{title}: {_paint(phrases.tally([record]), _STATUS_COLOURS[phrases.outcome_of(record)], colour)}"]
    lines += _verdict_rows(record, colour)
    lines += _capped(list(_group_rows(record, colour)), _MAX_GROUPS)
    marked = (phrases.describe_with_note(finding) for finding in record["findings"] if finding.get("must_fix"))
    lines += _capped([f"  {_paint('must fix', _RED, colour)}: {printable(line)}" for line in marked], _MAX_GROUPS)
    hidden = (f"{phrases.describe(finding)}; by {finding['rule']}" for finding in record.get("hidden", ()))
    lines += [f"  {_paint('hidden', _DIM, colour)}: {printable(line)}" for line in hidden]
    for heading, notes in (
        ("not checked", _unchecked_notes(record["unchecked"])),
        ("warning", record["warnings"]),
    ):
        lines += _capped([f"  {_paint(heading, _YELLOW, colour)}: {printable(note)}" for note in notes], _MAX_NOTES)
    lines.append(_paint(f"  {printable(phrases.coverage(record))}; {record['seconds']:.2f} s", _DIM, colour))
    return "\n".join(lines)


def final_summary(records: Sequence[Record], *, colour: bool = False) -> str:
    """The totals of a batch, after each failed file once more, since its own line may have scrolled away."""
    totals = f"{counted(len(records), 'file')}: {phrases.verdicts(records)}"
    if not all(record["error"] for record in records):
        totals += f"; {phrases.tally(records)}"
    failed = _capped([file_summary(record, colour=colour) for record in records if record["error"]], _MAX_NOTES)
    return "\n".join([*failed, _paint(totals, _STATUS_COLOURS[phrases.outcome_of(*records)], colour)])


def _verdict_rows(record: Record, colour: bool) -> Iterator[str]:
    for (heading, lines), code in zip(verdict_lines(record).items(), (_RED, _GREEN, _DIM), strict=True):
        for line in lines if code == _DIM else filter(None, [", ".join(lines)]):
            yield f"  {_paint(heading, code, colour)}: {printable(line)}"


def _unchecked_notes(entries: list[Record]) -> Iterator[str]:
    """Of more than can be listed, one line for each reason, so that a common one does not hide the others."""
    alike: dict[object, list[Record]] = defaultdict(list)
    for number, entry in enumerate(entries):
        alike[entry["reason"] if len(entries) > _MAX_NOTES + 1 else number].append(entry)
    for first, *more in alike.values():
        yield phrases.describe_unchecked(first) + (f" (and {len(more):,} more like it)" if more else "")


def _group_rows(record: Record, colour: bool) -> Iterator[str]:
    rows: dict[object, list[tuple[Record, list[Record]]]] = defaultdict(list)
    for group, findings in grouped(record):
        if group["status"] == Status.NEW:
            rows[(group["kind"], group["fold"]) if "fold" in group else id(group)].append((group, findings))
    names = [printable(_row_name(*parts[0], len(parts))) for parts in rows.values()]
    width = max((len(name) for name in names[:_MAX_GROUPS] if len(name) <= _NAME_COLUMN), default=0)
    kind_width = max([_KIND_COLUMN, *(len(group["kind"]) for group in record["groups"])])
    for parts, name in zip(rows.values(), names, strict=True):
        (group, (worst, *_)), count = parts[0], sum(len(findings) for _, findings in parts)
        kind = _paint(f"{phrases.kind_name(group['kind']):{kind_width}}", _RED if is_new_fault(group) else _DIM, colour)
        size = printable(phrases.measures(phrases.worst_of([each for _, findings in parts for each in findings])))
        if size and count > 1:
            size = f"worst: {size} ({printable(_culprit(worst, group))})"
        yield f"  {count:4} {kind}  {name:{width}}  {size}".rstrip()


def _culprit(finding: Record, group: Record) -> str:
    """The one name that best tells a finding from the others in its row."""
    a, b = phrases.label(finding["a"]), phrases.label(finding["b"])
    shared = asset_name(a) == asset_name(group["fold"].removesuffix(".*")) if "fold" in group else a == group["a"]
    return b if shared and b else a


def _row_name(group: Record, findings: list[Record], assets: int) -> str:
    if assets > 1:
        return phrases.pair(f"{assets:,} assets", group["fold"])
    if all(finding["a"] == finding["b"] for finding in findings):
        return f"within {phrases.label(findings[0]['a']) if len(findings) == 1 else group['a']}"
    if len(findings) == 1:
        return phrases.pair(phrases.label(findings[0]["a"]), phrases.label(findings[0]["b"]))
    return phrases.pair(group["a"], group["b"])


def _capped(lines: list[str], limit: int) -> Iterable[str]:
    if len(lines) <= limit + 1:
        return lines
    return [*lines[:limit], f"  ... and {len(lines) - limit:,} more; --html, --csv and --json list them all"]


def _paint(text: str, code: str, colour: bool) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if colour else text
