"""A config file and a caller's own choices, as the fields of `Options` that override a scene's."""

from collections.abc import Mapping
from typing import Any

from ...core.level.options import IN_ALL, SETTINGS, Geometry, Options, Within
from ...core.triage.config import read_config
from ...core.triage.files import FilePath


def overrides(config: FilePath | None, choices: Mapping[str, Any]) -> dict[str, Any]:
    """Merge a config and the choices. A choice also sets the options that it needs to take effect."""
    implied: dict[str, Any] = {"frames": None} if "frame_range" in choices else {}
    given = {name for name, value in choices.items() if value is not None}
    implied |= {switch: True for name in given & SETTINGS.keys() if (switch := SETTINGS[name].implies)}
    configured = read_config(config) if config else {}
    sweeping = {name for name in given & SETTINGS.keys() if SETTINGS[name].implies == "sweep"}
    if sweeping == {"tick_rate"} and {**configured, **choices}.get("projectile"):
        del implied["sweep"]  # The rate is the projectile's.
    if "action" in given:
        implied["all_clips"] = False
    if "frame" in given:
        implied["sweep"] = False
    if (implied | dict(choices)).get("walk") and not {**configured, **choices}.get("all"):
        implied["geometry"] = Geometry.COLLIDERS
    changes = {**configured, **implied, **choices}
    # A config that does not itself ask for all checks lists its switches only as they happened to be.
    explicit = {**configured, **choices} if configured.get("all") else choices
    if without := frozenset(name for name in IN_ALL if explicit.get(name) in (False, Within.OFF)):
        changes["without"] = without
    Options(**changes)  # A bad value fails now, not once for each file.
    return changes
