"""Rules, and the selectors that say which bodies they are about."""

from dataclasses import dataclass
from enum import StrEnum

from ..base.messages import Message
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

    @property
    def described(self) -> str:
        return Message("collection {pattern}", pattern=self.pattern) if self.by_collection else self.pattern

    def __str__(self) -> str:
        return str(self.described)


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

    @property
    def described(self) -> Message:
        a, b = self.a.described, self.b.described
        if self.effect is Effect.IGNORE:
            return Message("ignore {a} with {b}", a=a, b=b)
        if self.effect is Effect.ALLOW:
            return Message("allow {a} with {b} up to {length:g} m", a=a, b=b, length=self.length)
        return Message("keep {a} {length:g} m from {b}", a=a, b=b, length=self.length)

    def __str__(self) -> str:
        return str(self.described)
