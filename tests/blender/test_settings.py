"""What the .blend stores: settings, rules and acceptances."""

import math
from dataclasses import fields, replace

import bpy
import pytest

from collision_check.addon import settings
from collision_check.addon.batch.arguments import option_changes, parse_arguments
from collision_check.addon.scene.run import check_scene
from collision_check.addon.scene.scope import Scope
from collision_check.addon.settings import choices, properties
from collision_check.core.level.errors import CheckError
from collision_check.core.level.findings import Kind, Status
from collision_check.core.level.options import SETTINGS, Naming, Options, StandIn
from collision_check.core.level.rules import Effect, Rule, Selector
from collision_check.core.tasks import finish
from collision_check.core.triage import config
from collision_check.core.triage.groups import rule_for
from scenes import kit
from support.checking import save

OPTIONS = Options(
    **dict.fromkeys(("touching", "floating", "check_parts"), True),
    tolerance=0.002,
    clearance=0.05,
    shape="box",
    geometry="colliders",
    naming=Naming(hull_prefixes=("COL_", "UCX_"), lod_suffixes=()),
    sets=(Selector("Props", True), Selector("墙*")),
    rules=(
        Rule(Effect.ALLOW, Selector("Tree.*"), Selector("Terrain", True), 0.3, note="Roots"),
        Rule(Effect.IGNORE, kinds=frozenset(Kind), enabled=False),
    ),
    frames=(-5, 20),
    tick_rate=59.94,
    action="Kick",
)


def check():
    scene = bpy.context.scene
    return finish(check_scene(scene, bpy.context.view_layer, settings.options_of(scene))).findings


def statuses():
    return {found.a.body.label: found.status.value for found in check()}


def reopen(path):
    bpy.ops.wm.open_mainfile(filepath=str(save(path)))


def duplicate(obj):
    copy = obj.copy()
    bpy.context.scene.collection.objects.link(copy)
    copy.location.x += 3
    return copy


@pytest.fixture
def crate(scene):
    kit.box("Ground", (40, 40, 1), (0, 0, -0.5))
    crate = kit.box("Crate", at=(0, 0, 0.4))
    assert settings.accept(scene, check(), "Settled in the mud") == 1
    return crate


@pytest.fixture
def without_the_addon(scene):
    """Runs a function while the stored properties and their handlers are away."""

    def run(change):
        settings.unregister()
        try:
            change()
        finally:
            settings.register()

    return run


def test_a_new_scene_has_the_default_options(scene):
    assert settings.options_of(scene) == Options()


def test_options_survive_the_file_and_toml(scene, tmp_path):
    settings.store_options(scene, OPTIONS)
    reopen(tmp_path / "a.blend")
    settings.export_toml(bpy.context.scene, tmp_path / "a.toml")
    other = bpy.data.scenes.new("Other")
    settings.import_toml(other, tmp_path / "a.toml")
    assert settings.options_of(other) == OPTIONS


def test_a_file_changes_only_what_it_names_and_nothing_if_it_is_wrong(scene, tmp_path):
    settings.store_options(scene, OPTIONS)
    (path := tmp_path / "a.toml").write_text('tolerance = 0.01\nshape = "blob"')
    with pytest.raises(CheckError, match="shape"):
        settings.import_toml(scene, path)
    assert settings.options_of(scene) == OPTIONS
    path.write_text('tolerance = 0.01\nframe_range = "keys"')
    settings.import_toml(scene, path)
    assert settings.options_of(scene) == replace(OPTIONS, tolerance=0.01, frame_range="keys", frames=None)


def test_a_backward_range_in_the_scene_stops_only_a_sweep_that_uses_it(scene):
    stored = scene.collision_check
    stored.frame_range, stored.frame_start, stored.frame_end = "CUSTOM", 9, 1
    with pytest.raises(CheckError, match="runs backward"):
        settings.options_of(scene, sweep=True)
    assert settings.options_of(scene, sweep=True, frames=(1, 2)).frames == (1, 2)
    assert settings.options_of(scene).tolerance == 0.001


def test_settings_of_a_later_format_are_refused(scene):
    scene.collision_check.version = 2
    with pytest.raises(CheckError, match="update Collision Check"):
        settings.options_of(scene)


def test_lengths_are_metres_and_shown_in_the_scenes_units(scene):
    scene.unit_settings.scale_length = 0.01
    assert scene.collision_check.tolerance_shown == pytest.approx(0.1)
    scene.collision_check.clearance_shown = 25
    assert settings.options_of(scene).clearance == 0.25


def test_everything_has_a_tooltip_and_every_choice_is_offered(scene):
    for cls in properties.CLASSES:
        for name in cls.__annotations__:
            assert cls.bl_rna.properties[name].description, name
    assert {item[0] for item in choices.KINDS} == {kind.name for kind in Kind}
    assert {item[0] for item in choices.items_of(StandIn)} == {shape.name for shape in StandIn}
    assert set(properties.CollisionCheckNaming.__annotations__) == {field.name for field in fields(Naming)}


def other_value(name):
    """One that is not the option's default: as a script gives it, and as flags."""
    setting, default, flag = SETTINGS[name], getattr(Options, name), name.replace("_", "-")
    if setting.form == "switch":
        return not default, [f"--no-{flag}" if default else f"--{flag}"]
    number = setting.limits[1] / 8
    value, text = {
        "choice": lambda: (str(next(choice for choice in type(default) if choice is not default)),) * 2,
        "text": lambda: ("Run", "Run"),
        "whole": lambda: (int(number), int(number)),
        "pair": lambda: ((number // 2, number // 1), f"{number // 2}:{number // 1}"),
        "points": lambda: (((1, -2, 3.5),), "1,-2,3.5"),
    }.get(setting.form, lambda: (number, number))()
    return value, [f"--{flag}={text}"]


@pytest.mark.parametrize("name", SETTINGS)
def test_every_option_is_a_flag_a_key_and_a_setting(scene, name):
    value, flags = other_value(name)
    options = Options(**{name: value})
    assert options != Options()
    assert Options(**{name: option_changes(parse_arguments(flags))[name]}) == options
    assert Options(**config.read_settings({name: value}, "check")) == options
    assert Options(**config.parse_config(config.format_config(options), "file")) == options
    if SETTINGS[name].saved:
        settings.store_options(scene, options)
        assert settings.options_of(scene) == options


def test_an_objects_own_stand_in_and_reading_it_stores_nothing(scene):
    crate = kit.box("Crate")
    assert settings.stand_in_of(crate) is None
    assert not crate.is_property_set("collision_check_shape")
    crate.collision_check_shape = "CAPSULE"
    assert settings.stand_in_of(crate) is StandIn.CAPSULE


def test_a_rule_from_a_finding_hides_it_and_is_added_once(scene, crate):
    rule = rule_for(check())
    for _ in range(2):
        settings.add_rule(scene, rule)
    assert settings.options_of(scene).rules == (rule,)
    assert check() == []


def test_a_rule_about_objects_outside_the_selection_is_no_warning(scene, view_layer, crate):
    settings.add_rule(scene, Rule(Effect.IGNORE, Selector("Tree.*")))
    scopes = Scope(), Scope(frozenset({"Crate", "Ground"}))
    results = [finish(check_scene(scene, view_layer, settings.options_of(scene), scope)) for scope in scopes]
    assert [result.warnings for result in results] == [['Rule 1: "Tree.*" matches no checked object'], []]


def test_an_acceptance_survives_renaming_and_the_file(crate, tmp_path):
    crate.name, bpy.data.objects["Ground"].name = "Ground 2", "Crate"
    assert statuses() == {"Ground 2": "accepted"}
    reopen(tmp_path / "a.blend")
    assert [(found.status, found.note) for found in check()] == [(Status.ACCEPTED, "Settled in the mud")]


def test_it_holds_when_the_level_is_turned_and_lapses_when_the_prop_sinks(scene, crate):
    pivot = kit.add("Pivot", None, (900.3, -70.1, 20.7))
    pivot.rotation_euler = (0.2, 0.1, math.radians(30))
    crate.parent = bpy.data.objects["Ground"].parent = pivot
    assert statuses() == {"Crate": "accepted"}
    crate.location.z -= 0.01
    assert statuses() == {"Crate": "new"}
    settings.accept(scene, check())
    assert statuses() == {"Crate": "accepted"}
    assert [item.note for item in scene.collision_check.acceptances] == ["Settled in the mud"]


@pytest.mark.parametrize("floor", [lambda: kit.sheet("Ground"), lambda: kit.box("Tile", (1, 1, 0.1), (0, 0, -0.05))])
@pytest.mark.parametrize(
    ("before", "after", "status"), [(0.2, -0.5, "new"), (-0.2, -0.5, "new"), (0.5, 0.7, "accepted")]
)
def test_a_prop_that_sinks_past_half_way_through_a_thin_floor_is_worse(scene, floor, before, after, status):
    floor()
    post = kit.box("Post", (0.5, 0.5, 2), (0, 0, before))
    settings.accept(scene, check())
    post.location.z = after
    assert [found.status for found in check()] == [status]


def test_notes_can_be_edited_and_acceptances_withdrawn(scene, crate):
    scene.collision_check.acceptances[0].note = "Edited"
    assert check()[0].note == "Edited"
    assert settings.unaccept(scene, check()) == 1
    assert statuses() == {"Crate": "new"}


def test_a_duplicate_does_not_inherit(scene, crate, tmp_path):
    copy = duplicate(crate)
    assert statuses() == {"Crate": "accepted", "Crate.001": "new"}
    crate.name, copy.name = "Original", "Crate"
    assert statuses() == {"Original": "accepted", "Crate": "new"}
    reopen(tmp_path / "a.blend")
    assert statuses() == {"Original": "accepted", "Crate": "new"}


def test_a_duplicate_can_be_accepted_on_its_own(scene, crate):
    duplicate(crate)
    settings.accept(scene, check()[:1])
    settings.unaccept(scene, [found for found in check() if found.a.body.object == "Crate"])
    assert statuses() == {"Crate": "new", "Crate.001": "accepted"}


def test_a_deleted_object_is_gone_and_leaves_nothing_to_its_duplicate(crate, tmp_path):
    assert crate.users == 1
    copy = duplicate(crate)
    crate.select_set(True)
    bpy.ops.object.delete()
    assert "Crate" not in bpy.data.objects
    copy.name = "Crate"
    assert statuses() == {"Crate": "new"}
    reopen(tmp_path / "a.blend")
    assert statuses() == {"Crate": "new"}


def test_a_colleague_without_the_addon_may_rename_and_duplicate(crate, without_the_addon, tmp_path):
    def edit():
        crate.name = "Box"
        duplicate(crate)
        duplicate(bpy.data.objects["Ground"]).location.z = -50
        reopen(tmp_path / "a.blend")

    without_the_addon(edit)
    assert statuses() == {"Box": "accepted", "Box.001": "new"}


def test_undo_takes_an_acceptance_back_and_brings_a_deleted_one_back(scene):
    kit.box("Ground", (40, 40, 1), (0, 0, -0.5))
    kit.box("Crate", at=(0, 0, 0.4))
    bpy.ops.ed.undo_push()
    settings.accept(scene, check())
    bpy.ops.ed.undo_push()
    bpy.data.objects.remove(bpy.data.objects["Crate"])
    assert statuses() == {}
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert statuses() == {"Crate": "accepted"}
    bpy.ops.ed.undo()
    assert statuses() == {"Crate": "new"}


def test_linked_objects_can_be_accepted(scene, tmp_path):
    crate = kit.box("Crate", at=(0, 0, 0.4))
    bpy.data.libraries.write(str(tmp_path / "props.blend"), {crate})
    bpy.data.objects.remove(crate)
    with bpy.data.libraries.load(str(tmp_path / "props.blend"), link=True) as (_, wanted):
        wanted.objects = ["Crate"]
    scene.collection.objects.link(wanted.objects[0])
    kit.box("Ground", (40, 40, 1), (0, 0, -0.5))
    settings.accept(scene, check())
    reopen(tmp_path / "a.blend")
    assert statuses() == {"Crate": "accepted"}


def test_scattered_instances_may_be_renumbered(scene):
    kit.box("Ground", (40, 40, 1), (0, 0, -0.5))
    rocks = kit.scattered("Rocks", [(0, 0, 0.2), (3, 0, 0.3), (6, 0, 0.4)], kit.box("Rock", at=(0, 0, 30)))
    assert settings.accept(scene, check()) == 3
    rocks.data.clear_geometry()
    rocks.data.from_pydata([(-3, 0, 0.45), (6, 0, 0.4), (0, 0, 0.2), (3, 0, 0.3)], [], [])
    assert [label for label, status in statuses().items() if status == "new"] == ["Rocks / Rock[0]"]
