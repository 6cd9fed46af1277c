"""The walk as a check: its player, starts and goals from the options and the level, and its faults as findings."""

from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np

from ..base.arrays import Bools, Floats
from ..base.messages import Message, message_of
from ..mesh.convexity import surfaces_of
from ..tasks import Task
from ..walk.player import Player, WalkError
from ..walk.results import Fault, Walk
from ..walk.run import walk
from .bodies import Marker, Unchecked
from .errors import CheckError
from .filters import NameIndex, suggesting
from .findings import Finding, Kind, Layer, Marks, Outcome, Side, as_point
from .mending import owner_of
from .options import Geometry, Options, Preset
from .rules import Selector
from .verdict import Skipped
from .world import LevelWorld, Subset

# Each engine's default character. A leap is its running speed times the time that its jump takes.
PRESETS = {
    Preset.UNREAL: Player(radius=0.34, height=1.76, step=0.45, slope=44.8, jump=0.9, leap=5.14),
    Preset.UNITY: Player(radius=0.5, height=2.0, step=0.3, slope=45.0),
    Preset.GODOT: Player(radius=0.5, height=2.0, step=0.0, slope=45.0, jump=1.03, leap=4.59),
}
REACHED, UNREACHED = (0.15, 0.8, 0.45), (0.14, 0.15, 0.32)
_USUAL_SIZES = 1.5, 3000  # Of a level, in the player's heights.
GHOST_LABELS = {
    "fall": "Falls here",
    "trap": "Stuck here",
    "blocked": "Stopped here",
    "unreachable": "Gets no nearer",
}


def player_of(options: Options) -> Player:
    """The preset, with the measures that the options give. Raises `CheckError` if that makes no sense."""
    preset = PRESETS[options.in_effect().player]
    given = {name: value for name in vars(preset) if (value := getattr(options, f"player_{name}")) is not None}
    try:
        return replace(preset, **given)
    except WalkError as error:
        raise CheckError(message_of(error)) from None


def walked_view(options: Options) -> Geometry:
    """A walk of its own takes the geometry that is asked for. Beside other checks it takes what collides."""
    return options.geometry if options.walk else Geometry.COLLIDERS


def check_walk(scene: LevelWorld, subset: Subset) -> Task[Outcome]:
    options, level, player = scene.options, scene.level, player_of(scene.options)
    starts = [*(marker for marker in level.markers if not marker.is_goal), *_typed("Start", options.start)]
    goals = [*(marker for marker in level.markers if marker.is_goal), *_typed("Goal", options.goal)]
    solid, warnings = _obstacles(scene)
    doubts = list(_unit_warnings(scene, solid, player))
    try:
        found = yield from walk(
            scene.world, player, [each.point for each in starts], [each.point for each in goals], mask=solid
        )
    except WalkError as error:
        cause = message_of(error)
        raise CheckError(Message("{cause} {doubt}", cause=cause, doubt=doubts[0]) if doubts else cause) from None
    if not starts and options.all and _is_on_a_prop(scene, solid, found, player):
        return Skipped(why=Message("there is no start, and the largest floor is the top of a prop"), warnings=doubts)
    if not starts:
        warnings.append(
            Message(
                "There is no start, so the walk began on the largest connected floor, at {point}. "
                'Add an object named "{name}", or give a start.',
                point=_spelled(found.starts[0]),
                name=options.start_names,
            )
        )
    unchecked = [Unchecked(starts[number].name, reason) for number, reason in found.bad_starts.items()]
    unchecked += [
        Unchecked(owner_of(level.bodies[body]), Message("at {point}, {what}", point=_spelled(point), what=what))
        for body, point, what in found.undecided
    ]
    (capsule,) = surfaces_of([player.capsule()])
    ghost = Side(replace(Side.marker("Player", (0, 0, 0)).body, mesh=capsule), capsule, np.eye(4))
    return Outcome(
        findings=[_finding(scene, fault, goals, player, ghost) for fault in found.faults],
        unchecked=unchecked,
        warnings=[*doubts, *warnings],
        summaries={"walk": _summary(player, found)},
        layers={"reached": Layer(REACHED, found.reached), "unreached": Layer(UNREACHED, found.unreached)},
    )


def _typed(what: str, points: tuple[tuple[float, float, float], ...]) -> list[Marker]:
    return [Marker(f"{what} at {_spelled(np.array(point))}", point) for point in points]


def _spelled(point: Floats) -> str:
    return ", ".join(f"{x + 0.0:.10g}" for x in point.round(2).tolist())


def _obstacles(scene: LevelWorld) -> tuple[Bools, list[str]]:
    """The bodies that stop the player, and a warning for each pattern that lets none through."""
    options, bodies = scene.options, scene.level.bodies
    index, markers = NameIndex(bodies), {marker.object for marker in scene.level.markers} - {None}
    solid = scene.world.enabled.copy()
    if markers:
        solid &= [markers.isdisjoint((body.object, body.source, body.collider_of, *body.parents)) for body in bodies]
    warnings: list[str] = []
    for selector in Selector(options.pass_through), Selector(options.pass_through_collection, by_collection=True):
        if selector.pattern:
            solid &= ~index.select(selector)
            for part, similar in index.unmatched(selector):
                idle = Message('The player is to pass through "{pattern}", which matches nothing', pattern=part)
                warnings.append(suggesting(idle, similar) if similar else Message("{sentence}.", sentence=idle))
    return solid, warnings


def _is_on_a_prop(scene: LevelWorld, solid: Bools, found: Walk, player: Player) -> bool:
    """Whether the walk began on top of everything, and on something tall for its width: a door, say, or a head."""
    floor, bottom, top = found.starts[0, 2], scene.world.low[solid, 2].min(), scene.world.high[solid, 2].max()
    return bool(top - floor < player.height / 2 and floor - bottom > np.sqrt(found.reached_area) / 2)


def _unit_warnings(scene: LevelWorld, solid: Bools, player: Player) -> Iterator[str]:
    if solid.any():
        size = float((scene.world.high[solid].max(axis=0) - scene.world.low[solid].min(axis=0))[:2].max())
        # A backdrop makes a level wide, but leaves its usual object as it is.
        usual = float(np.median((scene.world.high - scene.world.low)[solid].max(axis=1)))
        small, large = (player.height * times for times in _USUAL_SIZES)
        if size < small or size > large or (size > large / 6 and usual > large / 30):
            yield Message(
                "The level is {size:,.4g} m across, and the player {height:g} m tall. Are its units right?",
                size=size,
                height=player.height,
            )


def _finding(scene: LevelWorld, fault: Fault, goals: list[Marker], player: Player, ghost: Side) -> Finding:
    marks = Marks(lines=fault.lines, tint=fault.floor)
    if fault.path is not None:
        pose = np.eye(4)
        pose[:3, 3] = fault.path[-1] + (0, 0, player.height / 2)
        label = as_point(fault.path[-1]), GHOST_LABELS[fault.kind]
        marks = replace(marks, path=fault.path, ghosts=(replace(ghost, pose=pose),), labels=(label,))
    point = goals[fault.goal].point if fault.goal >= 0 else as_point(fault.point)
    return Finding(
        kind=Kind(fault.kind),
        a=Side.marker(goals[fault.goal].name, point) if fault.goal >= 0 else _named_as_drawn(scene.side(fault.body)),
        b=None,
        frame=scene.level.frame,
        point=point,
        length=fault.length,
        area=fault.area,
        reason=fault.reason,
        measured=fault.measured,
        needed=fault.needed,
        marks=marks,
    )


def _named_as_drawn(side: Side) -> Side:
    """A collider goes by the mesh that it stands for, which a designer knows, and which keeps its name."""
    return replace(side, body=replace(side.body, object=owner_of(side.body)))


def _summary(player: Player, found: Walk) -> dict[str, object]:
    return {
        "player": asdict(player),
        "starts": found.starts.round(3).tolist(),
        "reached_area": round(found.reached_area, 2),
        "unreached_area": round(found.unreached_area, 2),
        "whole_level": found.surveyed,
    }
