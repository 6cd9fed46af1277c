"""Gives each test that asks for it an empty scene, with the add-on registered."""

import bpy
import pytest

import collision_check


@pytest.fixture(scope="session")
def addon():
    collision_check.register()
    yield
    collision_check.unregister()


@pytest.fixture
def scene(addon):
    """Frames 1 to 11, at 24 a second."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.preferences.filepaths.save_version = 0
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 1, 11
    return scene


@pytest.fixture
def view_layer(scene):
    return scene.view_layers[0]
