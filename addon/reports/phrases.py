"""Records in words, the same in every report."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from ...core.level.findings import Kind, Status
from ...core.level.kinds import NAMES, all_measures, remedies_for
from .record import CLEAN, ERROR, FAULTS, INCOMPLETE, Record, exit_status, is_new_fault

TIMES = "\N{MULTIPLICATION SIGN}"  # Between two names, where the text need not be ASCII.
NOTHING_COMPARED = 4  # Beside the exit statuses, but none itself.
# Control characters, line separators, overrides of the writing direction, and what XML or UTF-8 cannot hold.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line in which nothing can steer a terminal or break a parser: such characters are spelled out."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def kind_name(kind: str) -> str:
    return kind.replace("_", "-")


def label(side: Record | None) -> str:
    return "" if side is None else " / ".join(filter(None, (side["object"], side["instance"])))


def pair(a: str, b: str | None, sign: str = "x") -> str:
    return f"{a} {sign} {b}" if b else a


def length(metres: float) -> str:
    metres = float(f"{metres:.3g}")
    scale, unit = (1, "m") if metres >= 1 else (100, "cm") if metres >= 0.01 else (1000, "mm")
    return f"{metres * scale:g} {unit}"


def area(square_metres: float) -> str:
    square_metres = float(f"{square_metres:.3g}")
    return f"{square_metres:g} m2" if square_metres >= 0.01 else f"{square_metres * 1e4:g} cm2"


def quantity(value: float, unit: str) -> str:
    if unit == "Hz":
        return f"{math.ceil(value):,} Hz"
    return length(value) if unit == "m" else area(value) if unit == "m2" else f"{float(f'{value:.3g}'):g} {unit}"


def frames(start: float, end: float) -> str:
    first, last = (f"{frame:.2f}".rstrip("0").rstrip(".") for frame in (start, end))
    return f"frame {first}" if first == last else f"frames {first} to {last}"


def measures(finding: Record) -> str:
    """How bad a finding is, and when."""
    kind, reason = Kind(finding["kind"]), finding.get("reason")
    parts = [frames(finding["start"], finding["end"])] if "start" in finding else []
    if "closest_frame" in finding:
        parts.append(f"closest on {frames(*[finding['closest_frame']] * 2)}")
    parts += [phrase.format(finding[key]) for key, (_, phrase) in NAMES.items() if key in finding]
    if reason:
        parts.append(kind.traits.reasons[reason].label.lower())
    for key, measure in all_measures(kind, reason).items():
        if measure.phrase and finding.get(key) not in (None, measure.absent):
            parts.append(measure.phrase.format(quantity(finding[key], measure.unit)))
    if kind.traits.alone and not finding["b"]:
        parts.append(kind.traits.alone)
    return ", ".join(parts)


def worst_of(findings: Sequence[Record]) -> Record:
    """The first, with the tick rate, speed and thickness that would do for all."""
    return findings[0] | remedies_for(findings)


def describe(finding: Record) -> str:
    place = ", ".join(f"{round(x, 3) + 0.0:.10g}" for x in finding.get("point", ()))
    what = pair(label(finding["a"]), label(finding["b"]))
    return f"{what}: " + ", ".join(filter(None, (kind_name(finding["kind"]), measures(finding), f"at ({place})")))


def describe_with_note(finding: Record) -> str:
    return "; ".join(filter(None, (describe(finding), finding.get("note"))))


def describe_unchecked(entry: Record, sign: str = "x") -> str:
    when = f", {frames(entry['start'], entry['end'])}" if "start" in entry and "end" in entry else ""
    return f"{pair(entry['object'], entry.get('other'), sign)}{when}: {entry['reason']}"


def tally(records: Sequence[Record]) -> str:
    """Such as "3 faults in 2 groups, 10 accepted, 4 hidden by rules"."""
    groups = [group for record in records for group in record["groups"]]
    new = [group["count"] for group in groups if is_new_fault(group)]
    others = {
        "marked must fix": sum(group["count"] for group in groups if group.get("must_fix")),
        "not checked": sum(len(record["unchecked"]) for record in records),
        "fixed since the baseline": sum(len(record.get("fixed", ())) for record in records),
        "accepted": sum(group["count"] for group in groups if group["status"] == Status.ACCEPTED),
        "hidden by rules": sum(record["hidden_by_rules"] for record in records),
        "touching": sum(group["count"] for group in groups if not Kind(group["kind"]).traits.fault),
    }
    noun = "new fault" if others["accepted"] else "fault"
    faults = counted(sum(new), noun) if new else f"no {noun}s"
    blind = sum("not_compared" in record for record in records)
    if blind and not new and blind == sum(not record["error"] for record in records):
        faults = "nothing compared"
    if len(new) < sum(new):
        faults += f" in {counted(len(new), 'group')}"
    return ", ".join([faults, *(f"{count:,} {what}" for what, count in others.items() if count)])


def headline(records: Sequence[Record]) -> str:
    """The tally, after the files that it does not cover. As in the panel, doubt is never called "No faults"."""
    read = [record for record in records if not record["error"]]
    if not read:
        return "Could not be checked" if len(records) == 1 else "No file could be checked"
    text = tally(read)
    if outcome_of(*records) not in (CLEAN, FAULTS):
        text = text.replace("no faults", "none found").replace("no new faults", "nothing new found")
    if 0 < (blind := sum("not_compared" in record for record in read)) < len(read):
        text += f"; nothing compared in {counted(blind, 'file')}"
    if failed := len(records) - len(read):
        return f"{failed:,} of {len(records):,} files could not be checked. In the rest: {text}"
    return text[0].upper() + text[1:]


def describe_fixed(entry: Record) -> str:
    """An entry of the baseline that is gone, with the size that it had."""
    a, b = (" / ".join(filter(None, (entry.get(side), entry.get(f"{side}_instance")))) for side in "ab")
    size = measures(entry | {"b": b})
    removed = f"; no longer in the level: {', '.join(entry['removed'])}" if "removed" in entry else ""
    return f"{pair(a, b, TIMES)}: {Kind(entry['kind']).traits.label}{size and f', was {size}'}{removed}"


def verdicts(records: Sequence[Record]) -> str:
    """Such as "2 with faults, 1 failed, 97 clean"."""
    counts = Counter(map(outcome_of, records))
    words = {FAULTS: "with faults", ERROR: "failed", INCOMPLETE: "not fully checked"}
    words |= {NOTHING_COMPARED: "with nothing compared", CLEAN: "clean"}
    return ", ".join(f"{counts[status]:,} {word}" for status, word in words.items() if counts[status])


def outcome_of(*records: Record) -> int:
    """The exit status, except that what was not compared is not called clean."""
    status = exit_status(records)
    return NOTHING_COMPARED if status == CLEAN and any("not_compared" in record for record in records) else status


def coverage(record: Record) -> str:
    """What was looked at, and what was left out."""
    checked = record["checked"]
    what = counted(checked["objects"], "object")
    if checked["bodies"] > checked["objects"]:
        what += f" ({checked['bodies']:,} meshes with their instances)"
    when = f"over {frames(*checked['frames'])}" if checked["frames"] else f"on {frames(*[checked['frame']] * 2)}"
    when += f" in {counted(len(record['clips']), 'clip')}" if "clips" in record else ""
    left_out = ", ".join(f"{count:,} {reason}" for reason, count in record["left_out"].items())
    parts = f"Checked {what} {when}", left_out and f"left out {left_out}", "walk" in record and walked(record["walk"])
    return "; ".join(part for part in parts if part)


def walked(walk: Record) -> str:
    """Who walked, and how far."""
    player = walk["player"]
    size = f"{length(2 * player['radius'])} wide and {length(player['height'])} tall"
    beyond = f"{'' if walk['whole_level'] else 'at least '}{walk['unreached_area']:,.0f} m2"
    rest = f"; {beyond} more is out of reach" if round(walk["unreached_area"]) else ""
    return f"a player {size} reaches {walk['reached_area']:,.0f} m2 of floor{rest}"
