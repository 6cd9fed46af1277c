"""A record with a name that looks like markup, a formula or a template in each place where users' text appears."""

import numpy as np

from collision_check.addon import reports
from collision_check.core.level.bodies import Body, Level, Marker
from collision_check.core.level.check import check_level
from collision_check.core.level.findings import Kind, Stretch
from collision_check.core.level.options import SETTINGS, Options
from collision_check.core.tasks import finish
from support.results import CUBE, finding

NAMES = ["</script><b>", "=1+1", "{0} {name} {} $data $& \x1b[2J"]
PLACES = "file", "goal", "start", "whole", "note", "clip", "bone", "other bone", "scene", "pattern", "fixed"


def record_named(name):
    named = {place: f"{name} {place};" for place in PLACES}
    floor = [Body(named["whole"], CUBE)], np.diag([3.0, 3, 1, 1])[None]
    markers = [Marker("Start", (0, 0, 0.5)), Marker(named["start"], (9, 9, 0)), Marker(named["goal"], (0, 9, 9), True)]
    result = finish(check_level(Level(*floor, markers=markers), Options(walk=True)))
    at_rest = finish(check_level(Level(*floor), Options()))
    result.warnings += at_rest.warnings
    bones = {"clip": named["clip"], "a_bone": named["bone"], "b_bone": named["other bone"]}
    swept = finding("Arm", "Wall", Kind.COLLISION, stretch=Stretch(2, 4, 1), must_fix=True, note=named["note"], **bones)
    result.findings.insert(0, swept)
    settings = {key: value for key in SETTINGS if (value := getattr(Options(walk=True), key)) is not None}
    result.summaries |= at_rest.summaries | {
        "scene": {"name": named["scene"], "view_layer": "ViewLayer", "fps": 24},
        "settings": settings | {"pass_through": named["pattern"], "rules": []},
    }
    fixed = {"kind": "floating", "a": named["fixed"]}
    return reports.file_record(named["file"], result, figures=True) | {"fixed": [fixed]}
