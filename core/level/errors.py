"""Errors whose message is meant for the user, and the sizes past which a check stops instead of freezing Blender."""

from ..base.messages import Message

MAX_BODIES = 1_000_000
MAX_TRIANGLES = 30_000_000  # In distinct meshes: copies and instances of one count once.
MAX_PAIRS = 2_000_000
MAX_FINDINGS = 500_000
MAX_FRAMES = 100_000
MAX_LENGTH = 1e6  # A tolerance, clearance or depth beyond 1,000 km is a slip.
IN_PARTS = Message("Check a part of the level at a time.")


class CheckError(ValueError):
    """The check cannot run on this input. The message names the cause."""


class LimitError(CheckError):
    """The level is past one of the stated limits."""


def require_within(count: float, limit: int, what: str, advice: str) -> None:
    if count > limit:
        raise LimitError(
            Message(
                "More than {limit:,} {what}. {advice}", limit=limit, what=Message.of(what), advice=Message.of(advice)
            )
        )


def require_between(name: str, value: float, low: float, high: float, unit: str = "") -> None:
    if not low <= value <= high:  # NaN fails too.
        raise CheckError(f"{name} must be a number from {low:,.10g} to {high:,.10g}{unit}, not {value}")
