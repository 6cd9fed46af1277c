"""A scene's latest result, and what is kept with it. None of that is saved, or refers to Blender's data."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import bpy

from ....core.level.bodies import Level
from ....core.level.cache import WorldCache
from ....core.level.findings import Finding, Point, Result, Side
from ....core.level.options import SETTINGS, Options
from ....core.level.rules import Effect
from ....core.level.verdict import SWEEP, WALK, joined
from ....core.tasks import Task, part
from ....core.triage.acceptance import Acceptance
from ...scene.markers import read_markers
from ...scene.meshes import MeshPool
from ...scene.placements import background_sets, scene_objects
from ...scene.reader import read_level
from ...scene.run import measure_scene, triage
from ...settings import acceptances_of, options_of
from ...units import metres_per_unit
from ..geometry.picture import Picture, PictureInputs
from ..stubs import Context
from ..text.wording import tr
from .changes import Changes
from .listing import Listing
from .subject import Subject
from .view import filters_of, view_of

MAX_PICTURES = 5


@dataclass(eq=False)
class Part:
    """The result of a walk or a sweep that stands beside a review's own. It does not follow changes."""

    measured: Result
    conditions: tuple[object, ...]
    cursor: Point | None = None
    edited: bool = False  # Objects have changed since.
    resettled: bool = False

    @classmethod
    def of(cls, review: "Review") -> Self:
        options = replace(review.options, start=review.options.start[: -1 if review.cursor else None])
        conditions = conditions_of(review.subject.scene, options) if review.cursor else review.conditions
        return cls(review.measured, conditions, review.cursor, review.differs)

    @staticmethod
    def conditions_for(scene: bpy.types.Scene, name: str) -> tuple[object, ...]:
        return conditions_of(scene, options_of(scene, all=False, sweep=name == SWEEP, walk=name == WALK))

    @property
    def outdated(self) -> bool:
        return self.edited or self.resettled


@dataclass(eq=False, kw_only=True)
class Review:
    subject: Subject
    options: Options  # As last applied, rules included.
    conditions: tuple[object, ...]  # What the measured findings depend on, besides the objects.
    judge: WorldCache
    meshes: MeshPool
    measured: Result  # Before rules and acceptances, so that a change to those needs no new check.
    result: Result
    acceptances: Sequence[Acceptance]
    level: Level  # What the scene is compared with. After a sweep, it follows the current frame.
    identities: dict[str, int]  # Each object's `session_uid`, by the name that it was checked under.
    cursor: Point | None = None  # Where the 3D cursor was, if a walk began there.
    parts: dict[str, Part] = field(default_factory=dict)  # By the name of the check. `result` has their findings too.

    changes: Changes = field(default_factory=Changes)  # Not yet looked into.
    differences: Changes = field(default_factory=Changes)  # Looked into, real, and not checked again.
    reshuffled: bool = False  # Objects have come, gone or been renamed, or keys have changed.
    resettled: bool = False  # The conditions are others.
    problem: str = ""  # Why it cannot be brought up to date.
    overlapping: dict[Finding, Finding] = field(default_factory=dict)  # Collisions as they are on the current frame.
    isolating: bool = False  # The local view is ours, and follows the active finding.
    remarks: tuple[Result, list[str]] | None = None  # What Mend said, and the result that it left.
    _hidden: tuple[Result, list[Finding]] | None = None
    listing: Listing = field(default_factory=Listing)
    pictures: dict[frozenset[str] | None, Picture] = field(default_factory=dict)  # By a local view's objects.

    @property
    def differs(self) -> bool:
        """Whether the scene is no longer what `measured` is about."""
        return bool(self.differences.names or self.problem) or self.reshuffled or self.resettled

    @property
    def outdated(self) -> bool:
        return self.differs or any(each.outdated for each in self.parts.values())

    @property
    def swept(self) -> bool:
        return self.result.frames is not None

    @property
    def walk_cursor(self) -> Point | None:
        return self.parts[WALK].cursor if WALK in self.parts else self.cursor

    @property
    def can_follow(self) -> bool:
        """Whether live mode can keep it up to date. A sweep and a walk take too long for that."""
        return not (self.options.sweep or self.options.walk)

    def is_live(self, context: Context) -> bool:
        return bool(view_of(context).live) and self.can_follow and not self.problem

    def doubtful(self, context: Context) -> set[str]:
        """The objects whose findings may no longer be true."""
        if self.is_live(context):
            return set()  # They are a step behind at most, and hiding them would flicker.
        return self.differences.names | (self.changes.handled if self.swept else self.changes.names)

    def is_stale(self, context: Context, findings: Iterable[Finding]) -> bool:
        """Whether an object of these findings is known to have changed since they were found."""
        changed = set() if self.is_live(context) else self.differences.names
        return bool(changed) and not changed.isdisjoint(names_of(side for f in findings for side in (f.a, f.b)))

    def listed(self, context: Context) -> Listing:
        findings = self.hidden_findings() if view_of(context).hidden else self.result.findings
        self.listing.update(findings, filters_of(context))
        return self.listing

    def hidden_findings(self) -> list[Finding]:
        """What the rules hide, each with its rule for a note. Live mode keeps only their number."""
        if self._hidden is None or self._hidden[0] is not self.result:
            hidden = self.triaged().hidden
            self._hidden = self.result, [replace(finding, note=rule.described) for finding, rule in hidden.items()]
        return self._hidden[1]

    def picture_for(self, context: Context, within: frozenset[str] | None = None) -> Picture:
        """What to draw in a viewport that shows everything, or else only the objects `within` its local view."""
        if within not in self.pictures and len(self.pictures) >= MAX_PICTURES:
            self.pictures.clear()
        picture = self.pictures.get(within) or self.pictures.setdefault(within, Picture(within))
        listing, frame = self.listed(context), context.scene.frame_float if self.swept else 0.0
        active = listing.active.finding if listing.active else None
        picture.update(PictureInputs(listing.shown, self.doubtful(context), self.overlapping, active, frame))
        picture.show_layers(self.result.layers)
        if view_of(context).stand_ins:
            picture.stand_ins.show(self.level, self.options, self.doubtful(context))
        return picture

    def triaged(self) -> Result:
        """Its own result and its parts as one, after rules and acceptances."""
        whole = joined(self.measured, {name: each.measured for name, each in self.parts.items()})
        return triage(whole, self.subject.scene, self.options)

    def set_parts(self, parts: dict[str, Part]) -> None:
        if parts:
            self.parts |= parts
            self.result = self.triaged()

    def as_parts(self) -> dict[str, Part]:
        """What can stand beside the review that follows this one."""
        parts = {name: replace(each, edited=each.edited or self.changed) for name, each in self.parts.items()}
        return parts if self.can_follow else parts | {WALK if self.options.walk else SWEEP: Part.of(self)}

    @property
    def changed(self) -> bool:
        return bool(self.differences.names) or self.reshuffled

    def apply_triage(self) -> None:
        """Take up the scene's rules and acceptances, if they are not the ones that were applied."""
        scene = self.subject.scene
        old = self.options
        options = _from(self.cursor, options_of(scene, sweep=old.sweep, walk=old.walk, all=old.all))
        for name, each in self.parts.items():
            each.resettled = Part.conditions_for(scene, name) != each.conditions
        acceptances = acceptances_of(scene)
        self.resettled = conditions_of(scene, options) != self.conditions
        if options != self.options or acceptances is not self.acceptances:
            self.options, self.acceptances = options, acceptances
            self.result = self.triaged()

    def objects_named(self, names: Iterable[str]) -> list[bpy.types.Object]:
        """The objects that were checked under these names and are still in the scene, whatever they are called now."""
        uids = dict.fromkeys(map(self.identities.get, names))
        found = {obj.session_uid: obj for obj in self.subject.scene.objects if obj.session_uid in uids}
        return [found[uid] for uid in uids if uid in found]

    def why_out_of_reach(self, names: Iterable[str]) -> str:
        """Why none of these objects can be selected or moved."""
        uids = set(map(self.identities.get, names))
        for scene in background_sets(self.subject.scene):
            if obj := next((obj for obj in scene.objects if obj.session_uid in uids), None):
                return tr(
                    "{name} is in the background scene {scene}: open that to edit it", name=obj.name, scene=scene.name
                )
        return tr("The objects of this finding are hidden or deleted")


reviews: dict[int, Review] = {}  # By their scenes' `session_uid`.


def review_of(context: Context) -> Review | None:
    review = reviews.get(context.scene.session_uid) if context.scene else None
    return review if review and review.subject.layer_name == context.view_layer.name else None


def is_following(context: Context) -> bool:
    """Whether Live is on, and has a check at rest to keep up to date. Another scene, or a stopped check, has none."""
    review = review_of(context)
    return bool(view_of(context).live and review and review.can_follow)


def make_review(
    subject: Subject,
    *,
    sweep: bool = False,
    walk: bool = False,
    all_checks: bool = False,
    cursor: Point | None = None,
    on_found: Callable[[list[Finding]], None] | None = None,
) -> Task[Review]:
    """Check, sweep or walk. The trees and the place in the list are taken over from the scene's last review.

    A walk that has no other start begins at `cursor`, or else, if nobody can stand there, on the largest floor.
    """
    scene, view_layer, scope = subject.scene, subject.view_layer, subject.scope
    options = options_of(scene, sweep=sweep, walk=walk, all=all_checks)
    if not walk or options.start or any(not marker.is_goal for marker in read_markers(scene, view_layer, options)):
        cursor = None
    last = reviews.get(subject.scene_uid)
    judge, meshes = (last.judge, last.meshes) if last else (WorldCache(), MeshPool())
    measured = yield from measure_scene(
        scene, view_layer, _from(cursor, options), scope, judge=judge, meshes=meshes, on_found=on_found
    )
    if cursor and not measured.summaries["walk"]["starts"]:
        cursor = None
        measured = yield from measure_scene(scene, view_layer, options, scope, judge=judge, meshes=meshes)
    options, level = _from(cursor, options), measured.level
    if sweep:
        level = yield from part(read_level(scene, view_layer, options, scope, meshes=meshes), 1, 1)
    return Review(
        subject=subject,
        options=options,
        conditions=conditions_of(scene, options),
        judge=judge,
        meshes=meshes,
        measured=measured,
        result=triage(measured, scene, options),
        acceptances=acceptances_of(scene),
        level=level,
        identities=identities_in(scene),
        cursor=cursor,
        listing=last.listing if last and (last.options.sweep, last.options.walk) == (sweep, walk) else Listing(),
    )


def _from(cursor: Point | None, options: Options) -> Options:
    return replace(options, start=(*options.start, cursor)) if cursor else options


def names_of(sides: Iterable[Side | None]) -> list[str]:
    """The sides' objects. A collider is often hidden, so the object that it stands for comes with it."""
    return [name for side in sides if side for name in (side.body.object, side.body.collider_of) if name]


def identities_in(scene: bpy.types.Scene) -> dict[str, int]:
    return {name: obj.session_uid for name, obj in scene_objects(scene).items()}


def conditions_of(scene: bpy.types.Scene, options: Options) -> tuple[object, ...]:
    clearances = tuple(replace(r, note="") for r in options.rules if r.enabled and r.effect is Effect.CLEARANCE)
    options = replace(options, rules=clearances)
    options = options if options.walks else _without("walk", options)
    if not options.sweep:
        return _without("sweep", options), options.projectile and options.tick_rate, metres_per_unit(scene)
    preview = scene.use_preview_range and (scene.frame_preview_start, scene.frame_preview_end)
    timing = scene.frame_start, scene.frame_end, preview, scene.render.fps, scene.render.fps_base
    return options, metres_per_unit(scene), timing


def _without(switch: str, options: Options) -> Options:
    """With the defaults for all that matters only when this switch is on."""
    return replace(options, **{name: getattr(Options, name) for name in SETTINGS if SETTINGS[name].implies == switch})
