"""Cracks, lips and faults within one mesh do not depend on how a scene is turned or meshed."""

import math

import bpy
import pytest
from blender.test_scenes import test_scene as expect_findings

from scenes import seams
from scenes.kit import CASES, Case, add, joined, unwelded

OWN = [case for case in CASES if case.build.__module__ == seams.__name__]


def meshes():
    return [obj for obj in bpy.context.scene.objects if obj.type == "MESH"]


def turn(degrees=37, scale=(1, 1, 1)):
    objects, pivot = meshes(), add("Pivot", None, (130, -70, 11))
    pivot.rotation_euler.z, pivot.scale = math.radians(degrees), scale
    for obj in objects:
        obj.parent = pivot


def mirror_and_unweld():
    for obj in meshes():
        unwelded(obj)
    turn(-112, (-1, 1, 1))


def turn_the_vertices():
    turn(24)
    for obj in meshes():
        if obj.data.users == 1:
            name, obj.name = obj.name, "Old"
            joined(name, obj)


@pytest.mark.parametrize("change", [turn, mirror_and_unweld, turn_the_vertices])
@pytest.mark.parametrize("case", OWN, ids=lambda case: case.name)
def test_changed_scene(scene, case, change):
    def build():
        expected = case.build()
        change()
        return expected

    expect_findings(scene, Case(case.name, case.flags, build))
