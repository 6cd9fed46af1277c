"""Rules, and the selectors that say which bodies they are about."""

from dataclasses import dataclass
from enum import StrEnum

from .errors import MAX_LENGTH, CheckError, require_between
from .kinds import Kind


@dataclass(frozen=True)
class Selector:
    """The bodies whose name, or one of whose collections, matches a pattern (see `filters`)."""

    pattern: str = "*"
    by_collection: bool = False

    @property
    def matches_all(self) -> bool:
        return self.pattern == "*"

    def __str__(self) -> str:
        return f"collection {self.pattern}" if self.by_collection else self.pattern


class Effect(StrEnum):
    IGNORE = "ignore"
    ALLOW = "allow"
    CLEARANCE = "clearance"


@dataclass(frozen=True)
class Rule:
    """What is expected of every pair with one body from `a` and the other from `b`, in either order."""

    effect: Effect
    a: Selector = Selector()
    b: Selector = Selector()
    length: float = 0.0  # The depth that is allowed, or the clearance that is required, in metres.
    kinds: frozenset[Kind] = frozenset()  # The only kinds that it hides. Empty: the usual ones for its effect.
    note: str = ""
    enabled: bool = True

    def __post_init__(self) -> None:
        if self.effect not in tuple(Effect):
            raise CheckError(f"a rule's effect must be one of {', '.join(Effect)}, not {self.effect!r}")
        object.__setattr__(self, "effect", Effect(self.effect))
        require_between("clearance" if self.effect is Effect.CLEARANCE else "depth", self.length, 0, MAX_LENGTH, " m")

    def __str__(self) -> str:
        pair = f"{self.a} with {self.b}"
        if self.effect is Effect.IGNORE:
            return f"ignore {pair}"
        if self.effect is Effect.ALLOW:
            return f"allow {pair} up to {self.length:g} m"
        return f"keep {self.a} {self.length:g} m from {self.b}"
