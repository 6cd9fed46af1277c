"""Between the scene's stored settings and `Options`."""

import math
from dataclasses import fields
from os import PathLike
from typing import Any

import bpy

from ...core.level.errors import CheckError
from ...core.level.findings import Kind
from ...core.level.options import SETTINGS, FrameRange, Geometry, Naming, Options, StandIn
from ...core.level.rules import Effect, Rule, Selector
from ...core.triage.config import read_config, read_settings, write_config
from .properties import FORMAT_VERSION, SAVED, settings_of


def readable_settings(scene: bpy.types.Scene) -> Any:
    settings = settings_of(scene)
    if settings.version > FORMAT_VERSION:
        raise CheckError(
            f'The settings of scene "{scene.name}" have format version {settings.version}, '
            f"and this release reads up to {FORMAT_VERSION}: update Collision Check"
        )
    return settings


def options_of(scene: bpy.types.Scene, **changes: Any) -> Options:
    """The scene's options, except for `changes`. Raises `CheckError` for a value that makes no sense."""
    settings = readable_settings(scene)
    if changes.get("walk") and not changes.setdefault("all", False):
        changes.setdefault("geometry", Geometry.COLLIDERS)
    custom = settings.frame_range == "CUSTOM"
    # A half-typed range is no reason to refuse a check at rest.
    use_frames = custom and (settings.frame_start <= settings.frame_end or changes.get("sweep"))
    stored: dict[str, Any] = {
        "naming": Naming(**{field.name: _split(getattr(settings.naming, field.name)) for field in fields(Naming)}),
        "sets": (_selector(settings.set_a), _selector(settings.set_b)) if settings.use_sets else None,
        "rules": tuple(map(_rule, settings.rules)),
        "frame_range": FrameRange.AUTO if custom else FrameRange[settings.frame_range],
        "frames": (settings.frame_start, settings.frame_end) if use_frames else None,
    }
    return Options(**stored | {name: _stored(settings, name) for name in SAVED if name not in changes} | changes)


def store_options(scene: bpy.types.Scene, options: Options) -> None:
    """Make these the scene's settings. Which frame to check, and whether to sweep, are not stored."""
    settings = readable_settings(scene)
    settings.version = FORMAT_VERSION
    for name in SAVED:
        _store(settings, name, getattr(options, name))
    for name, marks in vars(options.naming).items():
        setattr(settings.naming, name, ", ".join(marks))
    settings.use_sets = options.sets is not None
    for stored, selector in zip((settings.set_a, settings.set_b), options.sets or (), strict=False):
        _store_selector(stored, selector)
    settings.frame_range = "CUSTOM" if options.frames else options.frame_range.name
    if options.frames:
        settings.frame_start, settings.frame_end = math.floor(options.frames[0]), math.ceil(options.frames[1])
    settings.rules.clear()
    for rule in options.rules:
        _store_rule(settings.rules.add(), rule)
    settings.active_rule = 0


def add_rule(scene: bpy.types.Scene, rule: Rule) -> None:
    """Add a rule, unless the scene has the very same, and make it the active one."""
    settings = readable_settings(scene)
    settings.version = FORMAT_VERSION
    rules = [*map(_rule, settings.rules), rule]
    settings.active_rule = rules.index(rule)
    if settings.active_rule == len(settings.rules):
        _store_rule(settings.rules.add(), rule)


def import_toml(scene: bpy.types.Scene, path: str | PathLike[str]) -> None:
    """Take over the settings that the file names. A file with a mistake raises `CheckError` and changes nothing."""
    store_options(scene, options_of(scene, **read_config(path)))


def export_toml(scene: bpy.types.Scene, path: str | PathLike[str]) -> None:
    write_config(path, options_of(scene))


def stand_in_of(obj: bpy.types.Object) -> StandIn | None:
    """The object's own stand-in, or None where it follows the scene."""
    shape = obj.collision_check_shape  # type: ignore[attr-defined]
    return None if shape == "SCENE" else StandIn[shape]


def _stored(settings: Any, name: str) -> Any:
    setting, value = SETTINGS[name], getattr(settings, name)
    if setting.offered is not None and not getattr(settings, f"use_{name}"):
        return None
    match setting.form:
        case "length" | "number":
            return _as_typed(value)
        case "pair":
            return tuple(map(_as_typed, value))
        case "points":
            return read_settings({name: _split(value, ";")}, "The scene's settings")[name]
        case "text":
            return value or (None if getattr(Options, name) is None else "")
    return value


def _store(settings: Any, name: str, value: Any) -> None:
    setting = SETTINGS[name]
    if setting.offered is not None:
        setattr(settings, f"use_{name}", value is not None)
    if setting.form == "points":
        value = "; ".join(", ".join(f"{x:.9g}" for x in point) for point in value)
    if value is not None or setting.form == "text":
        setattr(settings, name, value.name if setting.form == "choice" else "" if value is None else value)


def _as_typed(value: float) -> float:
    """The decimal number that was typed, before it was stored as float32."""
    return float(f"{value:.6g}")


def _split(marks: str, separator: str = ",") -> tuple[str, ...]:
    return tuple(mark.strip() for mark in marks.split(separator) if mark.strip())


def _selector(stored: Any) -> Selector:
    return Selector(stored.pattern, stored.match == "COLLECTION")


def _store_selector(stored: Any, selector: Selector) -> None:
    stored.pattern, stored.match = selector.pattern, "COLLECTION" if selector.by_collection else "NAME"


def _rule(stored: Any) -> Rule:
    effect = Effect[stored.effect]
    length = 0.0 if effect is Effect.IGNORE else _as_typed(stored.length)
    kinds = frozenset(Kind[name] for name in stored.kinds if effect is not Effect.CLEARANCE)
    return Rule(effect, _selector(stored.a), _selector(stored.b), length, kinds, stored.note, stored.enabled)


def _store_rule(stored: Any, rule: Rule) -> None:
    stored.effect, stored.kinds = rule.effect.name, {kind.name for kind in rule.kinds}
    stored.note, stored.enabled = rule.note, rule.enabled
    if rule.effect is not Effect.IGNORE:
        stored.length = rule.length
    _store_selector(stored.a, rule.a)
    _store_selector(stored.b, rule.b)
