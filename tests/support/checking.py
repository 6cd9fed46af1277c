"""Checking a scene in this process, and running the command in another."""

import json
import subprocess
import sys

import bpy

from collision_check.addon import settings
from collision_check.addon.batch.arguments import option_changes, parse_arguments
from collision_check.addon.reports import file_record
from collision_check.addon.scene.reader import read_level
from collision_check.addon.scene.run import check_scene
from collision_check.addon.scene.scope import WHOLE_SCENE
from collision_check.core.level.options import Options
from collision_check.core.tasks import finish

COMMAND = [sys.executable, "-c", "from collision_check.addon.batch.cli import console; console()"]


def read(scope=WHOLE_SCENE, **options):
    return finish(read_level(bpy.context.scene, bpy.context.view_layer, Options(**options), scope))


def labels(level):
    return sorted(body.label for body in level.bodies)


def record_for(*flags):
    """The current scene's entry in the JSON report."""
    scene = bpy.context.scene
    options = settings.options_of(scene, **option_changes(parse_arguments(flags)))
    return file_record(scene.name, finish(check_scene(scene, bpy.context.view_layer, options)))


def pairs_in(record):
    return sorted((f["kind"], *sorted((f["a"]["object"], f["b"]["object"]))) for f in record["findings"])


def save(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    return path


def command(*words, **settings):
    words = [*COMMAND, *map(str, words)]
    return subprocess.run(words, capture_output=True, encoding="utf-8", timeout=120, check=False, **settings)


def files_in(text):
    return json.loads(text)["files"]
