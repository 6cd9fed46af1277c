"""Every panel, list, menu and dialog, laid out by this Blender, and every call to the GPU looked up in it.

There is no window, so nothing is painted: tests/window does that.
"""

import ast
import functools
import re
from types import SimpleNamespace

import blf
import bpy
import gpu
import pytest

from collision_check.addon.ui import layout, registration
from collision_check.addon.ui.operators.colliders import COLLISION_CHECK_OT_create_colliders
from collision_check.addon.ui.panels import main
from collision_check.addon.ui.preferences import ADDON, Preferences
from collision_check.addon.ui.running.jobs import Job
from scenes.kit import animate, box, floor
from support.interface_strings import SOURCE, calls_in
from support.reviewing import checked, choose, listing, ops, review, select, view, viewport

PANELS = [cls for cls in registration.CLASSES if issubclass(cls, (bpy.types.Panel, bpy.types.Menu))]


def words_in(item):
    yield item.get("draw_string", "")
    for each in item.get("items", ()):
        yield from words_in(each)


@pytest.fixture
def lay_out(scene, capfd):
    """Gives the words that `draw` functions lay out. Blender only prints what it cannot find."""

    def run(*draws):
        capfd.readouterr()
        with viewport():
            root = bpy.context.window_manager.popover_begin__internal().layout
            for draw in draws:
                draw(SimpleNamespace(layout=root), bpy.context)
            words = "\n".join(filter(None, words_in(root.introspect()[0])))
        # Without a window, Blender loads no pictures for its icons. A wrong name for one raises an error.
        assert [line for line in "".join(capfd.readouterr()).splitlines() if "no icon for icon ID" not in line] == []
        return words

    return run


@pytest.fixture(params=["wide", "narrow"])
def everything(lay_out, request, monkeypatch):
    monkeypatch.setattr(layout, "NARROW", {"wide": 0, "narrow": 10_000}[request.param])
    parts = [getattr(cls, name) for cls in PANELS for name in vars(cls) if name.startswith("draw")]
    return lambda: lay_out(*parts, main.add_to_object_menu)


@pytest.fixture
def level(scene):
    floor()
    for number in range(2):
        box("Tree", at=(2 * number, 0, 0.4 - 0.1 * number))
    box("Wall", (0.1, 2, 2), (0, 5, 1))
    animate(box("Bullet", (0.1, 0.1, 0.1)), "location", {1: (-11, 5, 1), 11: (9, 5, 1)})
    box("Broken", at=(0, -5, 0.5)).data.vertices[0].co.x = float("nan")


def test_a_missing_property_would_be_noticed(lay_out):
    with pytest.raises(AssertionError, match="not found"):
        lay_out(lambda panel, context: panel.layout.prop(context.scene, "no_such_property"))


def test_before_a_check(everything):
    assert "Try the Demo Level" in everything()


def test_during_a_check(level, everything):
    job = Job(bpy.context, sweep=True)
    try:
        assert "Esc: Stop" in everything()
    finally:
        job.cancel()


def test_groups_and_what_was_not_checked(level, everything):
    checked()
    ops.fold(row=0)
    words = everything()
    assert all(each in words for each in ("2 faults, 1 not checked", "Accept 2", "Push Out", "Broken", "20 cm"))


def test_a_sweep_that_is_out_of_date(level, everything):
    ops.sweep()
    choose("Bullet")
    bpy.data.objects["Wall"].location.x = 1
    assert review().outdated
    words = everything()
    assert all(each in words for each in ("Out of date", "Safe Tick Rate", "Bullet"))


def test_what_is_accepted(level, everything):
    checked()
    ops.accept(note="Planted")
    view().accepted = True
    listing().choose(0)
    words = everything()
    assert all(each in words for each in ("2 Accepted", "Planted", "Reopen All Accepted"))


@pytest.mark.parametrize("effect", ["IGNORE", "ALLOW", "CLEARANCE"])
def test_every_setting(scene, level, everything, effect):
    settings = scene.collision_check
    select(scene.objects["Wall"])
    bpy.context.view_layer.objects.active = scene.objects["Wall"]
    ops.add_rule()
    settings.rules[0].effect, settings.set_a.match = effect, "COLLECTION"
    settings.scope, settings.frame_range, settings.use_sets = "COLLECTION", "CUSTOM", True
    words = everything()
    assert all(each in words for each in ("Wall.* \N{MULTIPLICATION SIGN} *", "Active Object", "Start"))


def lend_layout(draw, owner, monkeypatch):
    """For a `draw` that shows the properties of its own `self`. Blender lends preferences a layout in this way."""

    def run(panel, context):
        monkeypatch.setattr(type(owner), "layout", panel.layout, raising=False)
        draw(owner, context)

    return run


def test_the_dialog_for_colliders(lay_out, monkeypatch):
    properties = bpy.context.window_manager.operator_properties_last("collision_check.create_colliders")
    assert "Vertex Limit" in lay_out(lend_layout(COLLISION_CHECK_OT_create_colliders.draw, properties, monkeypatch))


def test_the_preferences(lay_out, monkeypatch):
    addons = bpy.context.preferences.addons
    addon = addons.new()
    try:
        addon.module = ADDON
        assert "Z-Fighting" in lay_out(lend_layout(Preferences.draw, addon.preferences, monkeypatch))
    finally:
        addons.remove(addon)


def test_the_gpu_has_what_is_called():
    """Shaders cannot be made without a window, but each Blender lists its own."""
    calls = [call for call in calls_in(SOURCE) if re.fullmatch(r"(gpu|blf)[\w.]+", ast.unparse(call.func))]
    assert len(calls) > 15
    for call in calls:
        module, *path = ast.unparse(call.func).split(".")
        assert callable(functools.reduce(getattr, path, {"gpu": gpu, "blf": blf}[module]))
    makers = [call for call in calls if call.func.attr == "from_builtin"]
    shaders = {node.value for call in makers for node in ast.walk(call) if isinstance(node, ast.Constant)}
    assert shaders and shaders <= set(re.findall(r"^``(\w+)``", gpu.shader.__doc__, re.MULTILINE))
