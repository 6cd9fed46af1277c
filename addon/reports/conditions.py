"""A record's scene and settings in the panel's words, so that a reader can tell what "no faults" covers."""

from collections.abc import Iterator
from typing import Any

from ...core.level.options import SETTINGS, Options, Setting
from ...core.level.thin import TICK_RATE
from .phrases import length
from .record import Record

_DEFAULTS = Options().in_effect()
_ALWAYS = "tolerance", "geometry", "shape"
_SAID_OTHERWISE = "sweep", "frame", "frames", "frame_range", "tick_rate"


def conditions(record: Record) -> Iterator[tuple[str, str]]:
    """Each with its name: the scene, the main settings, the tick rate, and all else that is not the default."""
    if "settings" not in record:
        return
    scene, settings = record["scene"], record["settings"]
    yield "Scene", scene["name"]
    yield "View Layer", scene["view_layer"]
    if rate := _tick_rate(settings | {"sweep": settings["sweep"] or bool(record["checked"]["frames"])}, scene["fps"]):
        yield SETTINGS["tick_rate"].label, rate
    for name, setting in SETTINGS.items():
        changed = name in settings and settings[name] != getattr(_DEFAULTS, name)
        unused = setting.implies and not (settings[setting.implies] or settings.get("all"))
        if name in _ALWAYS or (changed and not unused and name not in _SAID_OTHERWISE):
            yield setting.label, _text(name, setting, settings[name])
    if "sets" in settings:
        yield "Only", " against ".join(settings["sets"])


def _tick_rate(settings: Record, fps: float) -> str:
    if "tick_rate" in settings and (settings["sweep"] or "projectile" in settings):
        return f"{settings['tick_rate']:g} Hz"
    rates = [f"{fps:g} Hz (each frame)"] if settings["sweep"] else []
    return ", ".join(rates + ([f"{TICK_RATE:g} Hz for the projectile"] if "projectile" in settings else []))


def _text(name: str, setting: Setting, value: Any) -> str:
    match setting.form:
        case "switch":
            return "on" if value else "off"
        case "length":
            return length(value)
        case "choice":
            return str(type(getattr(Options, name))(value).item[0])
        case "points":
            return "; ".join(", ".join(f"{x:g}" for x in point) for point in value)
        case "pair":
            return (
                f"{value[0]:g} m/s, {length(value[1])} wide" if name == "projectile" else f"{value[0]:g}:{value[1]:g}"
            )
    return value if isinstance(value, str) else f"{value:g}"
