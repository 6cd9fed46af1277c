"""For scripts that run in Blender, or with the bpy module."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bpy

from ..core.level.errors import CheckError
from ..core.level.findings import Result
from ..core.tasks import finish
from ..core.triage.baseline import Baseline
from ..core.triage.config import read_settings
from ..core.triage.files import FilePath
from . import settings
from .batch.overrides import overrides
from .reports import export_report
from .scene.placements import active_scene, active_view_layer, object_namer, scene_objects
from .scene.run import check_scene
from .scene.scope import Scope

__all__ = ["CheckError", "Result", "check", "write_report"]

_FORMATS = {".json": "json", ".html": "html", ".xml": "junit", ".csv": "csv"}


def check(
    scene: bpy.types.Scene | None = None,
    *,
    view_layer: bpy.types.ViewLayer | None = None,
    objects: Iterable[bpy.types.Object] | None = None,
    against_scene: bool = False,
    config: FilePath | None = None,
    baseline: FilePath | None = None,
    **options: Any,
) -> Result:
    """Check a scene, by default the active one, and leave it as it was.

    `objects` are checked against each other, or with `against_scene` against everything. `options` have the names
    that a config file uses, such as `tolerance=0.002` or `sweep=True`. They override `config`, which overrides the
    scene's settings. Input that cannot be checked raises `CheckError`.
    """
    settings.register()
    scene = scene or active_scene()
    view_layer = view_layer or active_view_layer(scene)
    if view_layer.id_data != scene:
        raise CheckError(f'The view layer "{view_layer.name}" is not one of scene "{scene.name}".')
    scope = Scope(None if objects is None else _names(objects), against_scene)
    if scope.objects and (missing := scope.objects - scene_objects(scene).keys()):
        raise CheckError(f'"{min(missing)}" is not in scene "{scene.name}".')
    chosen = settings.options_of(scene, **overrides(config, read_settings(options, "check")))
    accepted = Baseline.read(baseline).acceptances_for(_level_name()) if baseline else []
    return finish(check_scene(scene, view_layer, chosen, scope, accepted=accepted))


def write_report(result: Result, path: FilePath) -> None:
    """Write a report in the format that the extension names: .json, .html, .xml (JUnit) or .csv."""
    form = _FORMATS.get(Path(path).suffix.lower())
    if form is None:
        raise CheckError(f"{path}: the name of a report must end in one of {', '.join(_FORMATS)}")
    export_report(form, path, result, _level_name())


def _names(objects: Iterable[bpy.types.Object]) -> frozenset[str]:
    listed: list[Any] = list(objects)
    if wrong := [item for item in listed if not isinstance(item, bpy.types.Object)]:
        raise CheckError(f"objects must be Blender objects, not {wrong[0]!r}")
    return frozenset(map(object_namer(), listed))


def _level_name() -> str:
    return bpy.data.filepath or "untitled.blend"
