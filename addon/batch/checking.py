"""One file, from opening it to its record. Runs wherever Blender is."""

import difflib
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ...core.level.errors import CheckError
from ...core.level.findings import Result, Status
from ...core.tasks import Progress, Task
from .. import settings
from ..demo import build_demo
from ..importing.clips import CLIP_FORMATS, play_every_object
from ..importing.loading import Remarks, open_empty, open_level, version_warnings
from ..reports import file_record
from ..scene.outline import Outline, has_geometry
from ..scene.placements import active_scene, active_view_layer
from ..scene.run import check_scene
from .crashes import MEMORY_ADVICE, OUT_OF_MEMORY
from .jobs import Job, Outcome, Source, failure

Listener = Callable[[Progress], None]


def run_job(job: Job, listener: Listener = lambda progress: None) -> Outcome:
    """Open and check one file. Any failure becomes that file's error."""
    try:
        result = _check(job, listener)
        return Outcome(
            file_record(job.name, result, figures=job.figures, baseline=job.accept_all, hidden=job.list_hidden)
        )
    except CheckError as error:
        return failure(job, str(error))
    except MemoryError:
        return failure(job, f"{OUT_OF_MEMORY}; {MEMORY_ADVICE}")
    except Exception as error:
        traceback.print_exc()
        return failure(job, f"internal error: {type(error).__name__}: {error} (--verbose shows where)")


def _check(job: Job, listener: Listener) -> Result:
    settings.register()
    remarks = _open(job)
    scene = _named(bpy.data.scenes, job.scene, "scene") if job.scene else active_scene()
    view_layer = active_view_layer(scene)
    if job.view_layer:
        view_layer = _named(scene.view_layers, job.view_layer, "view layer")
    options = settings.options_of(scene, **job.changes)
    imported = isinstance(job.source, Path) and job.source.suffix.lower() in CLIP_FORMATS
    swept = options.sweep or (options.all and "sweep" not in options.without)
    unplayed = play_every_object(scene) if imported and swept and not options.action else []
    result = _run(check_scene(scene, view_layer, options, accepted=job.accepted), listener)
    result.warnings = [*remarks.warnings, *unplayed, *_unchecked_scenes(job, scene, view_layer), *result.warnings]
    result.unchecked = [*remarks.unchecked, *result.unchecked]
    if job.accept_all:
        result.findings = [
            replace(f, status=Status.ACCEPTED) if f.is_fault and not f.must_fix else f for f in result.findings
        ]
    return result


def _open(job: Job) -> Remarks:
    if isinstance(job.source, Path):
        return open_level(job.source, run_scripts=job.run_scripts)
    if job.source is Source.OPEN_FILE:
        return Remarks(version_warnings())
    open_empty()
    build_demo(active_scene())
    return Remarks()


def _run(task: Task[Result], listener: Listener) -> Result:
    try:
        while True:
            listener(next(task))
    except StopIteration as stop:
        result: Result = stop.value
        return result


def _named(choices: Any, name: str, what: str) -> Any:
    if name in choices:
        return choices[name]
    similar = difflib.get_close_matches(name, choices.keys(), 1)
    advice = f'did you mean "{similar[0]}"?' if similar else f"there is {_quoted(choices.keys())}"
    raise CheckError(f'it has no {what} "{name}"; {advice}')


def _unchecked_scenes(job: Job, scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer) -> Iterator[str]:
    """Unless the user has chosen, say which other scenes and view layers show meshes that this one does not."""
    scenes = [] if job.scene else [other for other in bpy.data.scenes if other != scene and not other.library]
    layers = [] if job.view_layer else [other for other in scene.view_layers if other != view_layer]
    if not scenes and not layers:
        return
    checked = _shown_meshes(view_layer)
    if names := [other.name for other in scenes if _shown_meshes(other.view_layers[0]) - checked]:
        yield f'Only scene "{scene.name}" was checked, not {_quoted(names)}. Choose with --scene.'
    if names := [other.name for other in layers if _shown_meshes(other) - checked]:
        yield f'Only view layer "{view_layer.name}" was checked, not {_quoted(names)}. Choose with --view-layer.'


def _shown_meshes(view_layer: bpy.types.ViewLayer) -> set[str]:
    outline = Outline(view_layer)
    return {name for name, obj in outline.objects.items() if has_geometry(obj) and outline.shows(name)}


def _quoted(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
