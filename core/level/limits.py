"""Sizes past which a check stops with a message instead of freezing Blender."""

from .errors import LimitError

MAX_BODIES = 1_000_000
MAX_TRIANGLES = 30_000_000  # In distinct meshes: copies and instances of one count once.
MAX_PAIRS = 2_000_000
MAX_FINDINGS = 500_000
MAX_FRAMES = 100_000


def require_within(count: float, limit: int, what: str, advice: str) -> None:
    if count > limit:
        raise LimitError(f"More than {limit:,} {what}. {advice}")
