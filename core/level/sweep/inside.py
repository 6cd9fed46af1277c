"""Looking inside spans in which surfaces are in contact, although neither end overlaps."""

import numpy as np

from ...base.arrays import Bools, Floats, Ints, expand, mask_of
from .ends import finest_step
from .meetings import Meetings
from .motions import Motions
from .passages import Crossings
from .snapshots import Snapshots
from .spans import Spans, Windows
from .work import Work

# While surfaces slide, a snapshot is taken this often, as a share of the smaller body: up to this many in a span.
_SLIDE, _MOST_SLIDE_SNAPSHOTS = 1 / 2, 16


def look_inside(
    snapshots: Snapshots, spans: Spans, motions: Motions, meetings: Meetings, chosen: Bools
) -> Work[tuple[list[Spans], Crossings]]:
    """The pieces of the chosen spans that may yet hold an overlap, and the crossings in those that do not pierce."""
    contact, piercing = (windows[chosen[windows.rows]] for windows in (meetings.contact, meetings.piercing))
    piercing = piercing[motions.divisible[piercing.rows]]
    pierced = mask_of(piercing.rows, len(spans))
    rows, shares = _slide_moments(contact[~pierced[contact.rows]], motions)
    unsure = chosen & ~spans.fitted & (pierced | meetings.doubtful | mask_of(rows, len(spans)))

    sliding = chosen & spans.fitted & ~pierced
    crossed, slid = sliding[meetings.crossing_rows], sliding[rows]
    times = np.concatenate([spans.times_at(rows[slid], shares[slid]), meetings.crossings.times[crossed]])
    rows = np.concatenate([rows[slid], meetings.crossing_rows[crossed]])
    # All the faces of a flat side cross at once.
    _, distinct = np.unique([rows, np.round(times / finest_step(spans, motions)[rows])], axis=1, return_index=True)
    rows, times = rows[distinct], times[distinct]
    deep = (yield from snapshots.take(spans.bodies[:, rows], times)) > 0

    around = _cut_around(spans, piercing[spans.fitted[piercing.rows]], contact[(spans.fitted & pierced)[contact.rows]])
    return [motions.thirds(spans, unsure), spans.cut(rows[deep], times[deep]), around], meetings.crossings[crossed]


def _slide_moments(contact: Windows, motions: Motions) -> tuple[Ints, Floats]:
    """Snapshots during contact, for overlaps in which every pair of triangles only meets edge on."""
    widths, rows = contact.leave - contact.enter, contact.rows
    slides = widths * motions.travel[rows] / np.maximum(_SLIDE * motions.size, motions.tolerance)[rows]
    counts = np.clip(slides, (contact.enter > 0) & (contact.leave < 1), _MOST_SLIDE_SNAPSHOTS).astype(np.intp)
    window, number = expand(np.ones_like(counts), counts)
    return rows[window], contact.enter[window] + widths[window] * number / (counts[window] + 1)


def _cut_around(spans: Spans, piercing: Windows, contact: Windows) -> Spans:
    """An overlap is likeliest in the middle of a piercing, and its ends lie between those of piercing and contact."""
    rows = np.concatenate([np.tile(piercing.rows, 3), np.tile(contact.rows, 2)])
    shares = piercing.enter, piercing.leave, (piercing.enter + piercing.leave) / 2, contact.enter, contact.leave
    return spans.cut(rows, spans.times_at(rows, np.concatenate(shares)))
