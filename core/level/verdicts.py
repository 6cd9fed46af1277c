"""For the sweep, until it stands on `World`."""

from dataclasses import replace

from ..mesh.collisions import Collisions, Verdict
from .findings import Kind
from .pairs import finding_of


class Verdicts(Collisions):
    kind = property(lambda self: self.verdict)

    def finding(self, *given):  # type: ignore[no-untyped-def]
        return replace(finding_of(self, *given), kind=Kind.COLLISION)


CLEAR, CODE = Verdict.CLEAR, {Kind.COLLISION: Verdict.INTERSECTING}
