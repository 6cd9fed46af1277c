"""What was checked, and with which settings, for the reports."""

import json
from dataclasses import replace

import bpy

from ...core.level.findings import Result
from ...core.level.options import SETTINGS, Options


def with_conditions(
    result: Result, scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, options: Options
) -> Result:
    """Add the summaries `scene` and `settings`. An option that has no value is left out."""
    options = options.in_effect()
    settings = {name: value for name in SETTINGS if (value := getattr(options, name)) not in (None, "", ())}
    settings["rules"] = [str(rule) for rule in options.rules if rule.enabled]
    if options.sets:
        settings["sets"] = list(map(str, options.sets))
    fps = round(scene.render.fps / scene.render.fps_base, 3)
    added = {"scene": {"name": scene.name, "view_layer": view_layer.name, "fps": fps}, "settings": settings}
    return replace(result, summaries=result.summaries | json.loads(json.dumps(added)))  # Plain lists and texts.
