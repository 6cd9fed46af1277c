"""The items of every stored choice. A .blend keeps the numbers, so none may ever change or be reused."""

from ...core.level.kinds import Kind
from ...core.level.options import Choice, FrameRange, StandIn

Item = tuple[str, str, str, int]


def items_of(choices: type[Choice]) -> list[Item]:
    return [(choice.name, *choice.item) for choice in choices]


SCOPES: list[Item] = [
    ("SELECTED", "Selected", "Check the selected objects against each other", 1),
    ("SELECTED_SCENE", "Selected vs Scene", "Check the selected objects against everything in the scene", 2),
    ("COLLECTION", "Collection", "Check the objects of one collection against each other", 3),
    ("SCENE", "Scene", "Check every visible object in the scene", 0),
]
OBJECT_SHAPES: list[Item] = [
    ("SCENE", "Scene Default", "Use the shape that is set for the scene", 0),
    *items_of(StandIn),
]
FRAME_RANGES: list[Item] = [*items_of(FrameRange), ("CUSTOM", "Custom", "The frames that you type in", 4)]
EFFECTS: list[Item] = [
    ("IGNORE", "Ignore", "Hide the findings between these objects", 0),
    ("ALLOW", "Allow Depth", "Let these objects sink into each other, up to a depth", 1),
    ("CLEARANCE", "Require Clearance", "Report these objects when they touch or come closer than a distance", 2),
]
MATCHES: list[Item] = [
    ("NAME", "Name", "Choose objects by their own names", 0),
    ("COLLECTION", "Collection", "Choose objects by the name of any collection that holds them", 1),
]
KINDS: list[Item] = [(kind.name, kind.traits.label, kind.traits.meaning, 1 << kind.traits.bit) for kind in Kind]
