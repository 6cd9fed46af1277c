"""Runs inside Blender. A designer's day, in order: each step starts from where the last one ended."""

import bpy
import numpy as np

from window.pixels import places_of
from window.user import EXTENSION, module

# Across the sidebar as a share of its width, and down it in pixels.
LIVE, CHECK, SWEEP, WALK, DEMO = (0.8, 126), (0.2, 99), (0.47, 99), (0.75, 99), (0.45, 173)
PUSH_OUT = 0.76
# From the icon of the active finding to its first object, where it has one figure.
OBJECT_BELOW_HEADING = 46
SEARCH_BELOW_COUNTS = 26
FEW = 30  # Pixels of one colour that the scene may have by chance.


def color(kind):
    return getattr(bpy.context.preferences.addons[EXTENSION].preferences, kind)[:]


def highlighted(user, kind):
    return len(places_of(user.look_at_viewport(), color(kind)))


def kinds(user):
    return {finding.kind.value for finding in user.review.result.new_faults}


def icons_of(user, kind):
    """How far down the sidebar each icon of a kind is: its count, its rows, and the active finding's heading."""
    sidebar = user.region("UI")
    margin = 8  # The viewport shows through beside the panels.
    rows = np.unique(sidebar.height - places_of(user.look(sidebar)[:, margin : -4 * margin], color(kind))[:, 1])
    return [run.mean() for run in np.split(rows, np.flatnonzero(np.diff(rows) > 3) + 1)]


def click_row(user, kind):
    yield from user.click_sidebar(0.4, icons_of(user, kind)[1])
    assert user.review.listing.active.finding.kind == kind


def leftovers():
    lists = (getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers))
    handlers = [each for listed in lists if isinstance(listed, list) for each in listed]
    return [each.__name__ for each in handlers if each.__module__.startswith(EXTENSION)]


def start_long_sweep(user):
    """A driver makes the door's path take long to follow."""
    door = user.scene.objects["Door"]
    if not door.animation_data.drivers:
        door.driver_add("location", 2).driver.expression = "0.5 * sin(frame * 7)"
    user.scene.frame_end = 50_000
    yield from user.settle()
    yield from user.click_sidebar(*SWEEP)
    assert user.job


def step_an_empty_panel_offers_the_demo(user):
    yield from user.settle()
    user.space.overlay.show_cursor = user.space.show_gizmo = False
    user.space.overlay.show_axis_x = user.space.overlay.show_axis_y = False
    yield from user.open_sidebar()
    first = user.scene
    yield from user.click_sidebar(*DEMO)
    assert "Sunk Crate" in user.scene.objects
    assert sorted(first.objects.keys()) == ["Camera", "Cube", "Light"]
    assert highlighted(user, "intersecting") < FEW
    user.idle_handlers = leftovers()


def step_check(user):
    yield from user.click_sidebar(*CHECK)
    yield from user.finish_check()
    assert kinds(user) == {"duplicate", "intersecting"}
    assert highlighted(user, "duplicate") > 10 * FEW
    red = places_of(user.look_at_viewport(), color("intersecting"))
    assert len(red) > FEW
    assert np.linalg.norm(red - user.on_screen(user.scene.objects["Sunk Crate"].location), axis=1).max() < 50


def step_counts_and_search_filter_the_viewport(user):
    count = icons_of(user, "duplicate")[0]
    for shown in False, True:
        yield from user.click_sidebar(0.25, count)
        assert (highlighted(user, "duplicate") > FEW) == shown
    yield from user.click_sidebar(0.5, count + SEARCH_BELOW_COUNTS)
    for key in "SUNK":
        yield from user.press(key, key.lower())
    assert highlighted(user, "duplicate") < FEW < highlighted(user, "intersecting")
    yield from user.press("ESC")
    assert highlighted(user, "duplicate") > FEW


def step_a_click_frames_the_finding(user):
    far, small = user.space.region_3d.view_distance, highlighted(user, "intersecting")
    yield from click_row(user, "intersecting")
    assert user.space.region_3d.view_distance < far / 2
    assert highlighted(user, "intersecting") > 5 * small
    height, width, _ = user.look_at_viewport().shape
    centre = np.array(user.on_screen(user.scene.objects["Sunk Crate"].location))
    assert (abs(centre / (width, height) - 0.5) < 0.25).all()


def step_shortcuts_go_through_the_list(user):
    yield from user.point_at_viewport()
    yield from user.press("UP_ARROW", alt=True, shift=True)
    assert user.review.listing.active.finding.kind == "duplicate"
    yield from user.press("DOWN_ARROW", alt=True, shift=True)
    assert user.review.listing.active.finding.kind == "intersecting"


def step_a_quad_view_frames_it_in_every_quarter(user):
    yield from user.call("screen.region_quadview")
    yield from user.call("collision_check.frame")
    quarters = [region for region in user.area().regions if region.type == "WINDOW"]
    red = [
        len(places_of(user.look(each)[:, : user.region("UI").x - each.x], color("intersecting"))) for each in quarters
    ]
    distances = [quarter.data.view_distance for quarter in quarters]
    with bpy.context.temp_override(window=user.window, area=user.area(), region=quarters[-1]):
        bpy.ops.screen.region_quadview()
    yield from user.call("collision_check.frame")
    assert len(red) == 4 and min(red) > FEW and max(distances) < 10


def step_live_mode_follows_a_drag(user):
    crate = user.scene.objects["Sunk Crate"]
    yield from user.click_sidebar(0.3, icons_of(user, "intersecting")[-1] + OBJECT_BELOW_HEADING)
    assert crate.select_get()
    yield from user.click_sidebar(*LIVE)
    yield from user.point_at_viewport()
    yield from user.press("G")
    yield from user.press("Z")
    yield from user.drag(0, 90)
    assert user.window.modal_operators
    assert crate.location.z > 0
    assert kinds(user) == {"duplicate"}
    assert highlighted(user, "intersecting") < FEW
    yield from user.drag(0, -75)
    yield from user.press("RET")
    assert not user.review.outdated
    assert -0.14 < crate.location.z < -0.01
    assert abs(user.review.listing.active.finding.depth + crate.location.z) < 1e-4
    assert highlighted(user, "intersecting") > 10 * FEW


def step_push_out_is_one_undo_step(user):
    sunk = user.scene.objects["Sunk Crate"].location.z
    yield from user.click_sidebar(PUSH_OUT, icons_of(user, "intersecting")[-1] + OBJECT_BELOW_HEADING)
    assert abs(user.scene.objects["Sunk Crate"].location.z) <= 0.001
    assert kinds(user) == {"duplicate"}
    assert highlighted(user, "intersecting") < FEW
    yield from user.point_at_viewport()
    yield from user.press("Z", ctrl=True)
    assert user.scene.objects["Sunk Crate"].location.z == sunk
    assert kinds(user) == {"duplicate", "intersecting"}
    assert highlighted(user, "intersecting") > 10 * FEW


def step_without_live_mode_a_deleted_object_leaves_no_highlight(user):
    yield from user.click_sidebar(*LIVE)
    yield from user.point_at_viewport()
    yield from user.press("DEL")
    assert "Sunk Crate" not in user.scene.objects
    assert user.review.outdated
    assert highlighted(user, "intersecting") < FEW
    yield from user.press("Z", ctrl=True)
    assert not user.review.outdated
    assert highlighted(user, "intersecting") > 10 * FEW


def step_accepting_takes_a_note_and_can_be_undone(user):
    yield from user.call("collision_check.accept", "INVOKE_DEFAULT", True, ask=True)
    for key in "OK":
        yield from user.press(key, key.lower())
    yield from user.press("RET")
    yield from user.press("RET")
    assert [each.note for each in user.scene.collision_check.acceptances] == ["ok"]
    assert highlighted(user, "intersecting") < FEW
    yield from user.press("Z", ctrl=True)
    assert kinds(user) == {"duplicate", "intersecting"}
    yield from click_row(user, "intersecting")


def step_colours_come_from_the_preferences(user):
    preferences = bpy.context.preferences.addons[EXTENSION].preferences
    preferences.intersecting = 0, 1, 0
    user.area().tag_redraw()
    yield from user.settle()
    assert highlighted(user, "intersecting") > 10 * FEW
    preferences.property_unset("intersecting")


def step_local_view_shows_only_its_own_findings(user):
    user.space.region_3d.view_distance = 14
    yield from user.settle()
    assert highlighted(user, "duplicate") > FEW
    yield from user.call("collision_check.isolate")
    assert highlighted(user, "duplicate") < FEW < highlighted(user, "intersecting")
    yield from user.call("collision_check.previous")
    assert highlighted(user, "intersecting") < FEW < highlighted(user, "duplicate")
    assert not user.scene.objects["Sunk Crate"].visible_get(viewport=user.space)
    yield from user.call("collision_check.isolate")
    assert user.space.local_view is None


def step_another_scene_shows_nothing(user):
    demo = user.scene
    user.window.scene = bpy.data.scenes["Scene"]
    yield from user.settle()
    assert highlighted(user, "duplicate") < FEW
    user.window.scene = demo
    yield from user.settle()
    assert highlighted(user, "duplicate") > FEW
    assert not user.review.outdated


def step_a_walk_tints_the_floor_and_minds_its_markers(user):
    def green():
        red, green, blue = user.look_at_viewport().astype(int).transpose(2, 0, 1)
        return ((green > red + 35) & (green > blue + 10)).sum()

    view = user.space.region_3d
    was = view.view_location.copy(), view.view_distance, view.view_rotation.copy()
    view.view_location, view.view_distance, view.view_rotation = (8, 0, 0), 18, (1, 0, 0, 0)
    yield from user.settle()
    bare = green()
    yield from user.click_sidebar(*WALK)
    yield from user.finish_check()
    assert kinds(user) == {"duplicate", "intersecting", "fall", "trap", "blocked"}
    assert green() > bare + 100 * FEW and highlighted(user, "fall") > 10 * FEW
    user.view.floor = False
    user.area().tag_redraw()
    yield from user.settle()
    assert green() < bare + 10 * FEW
    user.view.floor = True
    yield from user.call("ed.undo_push")
    yield from user.call("collision_check.add_goal", "EXEC_DEFAULT", True)
    assert user.review.outdated
    yield from user.point_at_viewport()
    yield from user.press("Z", ctrl=True)
    assert "Goal" not in user.scene.objects and not user.review.outdated
    view.view_location, view.view_distance, view.view_rotation = was
    yield from user.call("collision_check.clear")


def step_sweep(user):
    yield from user.click_sidebar(*SWEEP)
    yield from user.finish_check()
    assert kinds(user) == {"tunneling", "collision", "duplicate", "intersecting"}
    assert (user.scene.frame_float, user.review.outdated) == (1, False)
    timeline = user.region(area=user.area("DOPESHEET_EDITOR"))
    for kind in "tunneling", "collision":
        frames = [timeline.view2d.region_to_view(x, 0)[0] for x, _ in places_of(user.look(timeline), color(kind))]
        stretches = [finding.stretch for finding in user.review.result.findings if finding.kind == kind]
        assert frames
        assert all(any(each.start - 1 < frame < each.end + 1 for each in stretches) for frame in frames)
    assert not user.scene.timeline_markers


def step_tunneling_shows_its_ghosts(user):
    yield from click_row(user, "tunneling")
    stretch = user.review.listing.active.finding.stretch
    assert stretch.start - 0.01 <= user.scene.frame_float <= stretch.end
    blue = places_of(user.look_at_viewport(), color("tunneling"))
    assert len(stretch.ghosts) == 2
    for ghost in stretch.ghosts:
        assert (np.linalg.norm(blue - user.on_screen(ghost.pose[:3, 3]), axis=1) < 40).sum() > FEW


def step_accepting_and_undoing_leave_a_sweep_up_to_date(user):
    yield from user.call("ed.undo_push")
    yield from user.call("collision_check.accept", "EXEC_DEFAULT", True)
    assert highlighted(user, "tunneling") < FEW
    yield from user.point_at_viewport()
    yield from user.press("Z", ctrl=True)
    assert highlighted(user, "tunneling") > FEW
    assert not user.review.outdated


def step_scrubbing_shows_what_overlaps_on_that_frame(user):
    yield from click_row(user, "collision")
    user.review.listing.choose(0)
    user.view.through = True
    for frame, overlaps in (24, True), (40, False):
        user.scene.frame_set(frame)
        yield from user.settle()
        assert (highlighted(user, "collision") > FEW) == overlaps
    assert not user.review.outdated
    user.view.through = False


def step_create_colliders_from_the_dialog_can_be_stopped_and_undone(user):
    def confirm_dialog():
        yield from user.point_at_viewport()
        yield from user.call("collision_check.create_colliders", "INVOKE_DEFAULT")
        yield from user.press("RET")

    yield from user.call("mesh.primitive_torus_add", major_radius=3, minor_radius=0.5, location=(0, 0, 30))
    yield from user.call("ed.undo_push")
    before = set(user.scene.objects.keys())
    yield from confirm_dialog()
    assert user.job
    yield from user.press("ESC")
    assert (user.job, set(user.scene.objects.keys())) == (None, before)

    bpy.context.view_layer.objects.active.scale = 0.05, 0.05, 0.05
    yield from confirm_dialog()
    yield from user.finish_check()
    assert len(user.scene.objects["Torus"].children) > 2
    yield from user.press("Z", ctrl=True)
    assert set(user.scene.objects.keys()) == before
    bpy.data.objects.remove(user.scene.objects["Torus"])


def step_stand_ins_show_on_request(user):
    user.scene.collision_check.shape = "HULL"
    yield from user.call("collision_check.check")
    before = user.look_at_viewport()
    user.view.stand_ins = True
    user.area().tag_redraw()
    yield from user.settle()
    greener = np.diff(user.look_at_viewport().astype(int) - before, axis=2)[..., 0]
    assert (greener > 40).sum() > 30 * FEW
    user.view.stand_ins, user.scene.collision_check.shape = False, "MESH"


def step_esc_stops_a_long_sweep(user):
    last, scenes = user.review, len(bpy.data.scenes)
    bar = bpy.context.preferences.themes[0].user_interface.wcol_progress.item[:3]
    blue = len(places_of(user.look(user.region("UI")), bar))
    yield from start_long_sweep(user)
    yield from user.drag(2, 0)
    yield from user.press("ESC")
    # With the mouse still where it clicked, nothing of the progress bar is left.
    assert len(places_of(user.look(user.region("UI")), bar)) <= blue + FEW
    yield from start_long_sweep(user)
    yield from user.point_at_viewport()
    yield from user.press("DEL")
    assert user.job
    yield from user.press("ESC")
    assert not user.job
    assert (user.review, len(bpy.data.scenes), user.scene.frame_float) == (last, scenes, 40)
    assert "Sunk Crate" in user.scene.objects
    assert not user.window.modal_operators


def step_loading_a_file_during_a_sweep_leaves_nothing(user):
    path = str(user.output / "level.blend")
    yield from user.call("wm.save_as_mainfile", filepath=path, copy=True)
    yield from start_long_sweep(user)
    bpy.ops.wm.open_mainfile(filepath=path, use_scripts=False)
    yield from user.settle()
    assert not (user.job or module("addon.ui.results.review").reviews)
    assert leftovers() == user.idle_handlers
    assert highlighted(user, "intersecting") < FEW


def step_several_viewports_all_draw(user):
    yield from user.open_sidebar()
    yield from user.call("collision_check.check")
    yield from user.call("collision_check.frame")
    other = user.area("PROPERTIES")
    other.type = "VIEW_3D"
    yield from user.settle()
    view = other.spaces.active.region_3d
    view.view_perspective, view.view_location, view.view_distance = "ORTHO", (0, -3, 0), 10
    yield from user.settle()
    assert len(places_of(user.look(other), color("duplicate"))) > FEW
    assert highlighted(user, "duplicate") > FEW
    other.type = "PROPERTIES"


def step_every_panel_draws_in_chinese(user):
    user.scene.collision_check.use_sets, user.scene.collision_check.frame_range = True, "CUSTOM"
    yield from user.call("collision_check.make_rule")
    bpy.context.preferences.view.language = "zh_HANS"
    yield from user.settle()
    assert module("addon.ui.text.wording").kind_name(module("core.level.kinds").Kind.DUPLICATE) == "重复"
    assert bpy.app.translations.pgettext_tip("Remove the active rule") == "移除当前规则"
    yield from user.point_at_viewport()
    for cls in module("addon.ui.registration").CLASSES:
        if issubclass(cls, bpy.types.Panel):
            yield from user.call("wm.call_panel", name=cls.__name__)
            yield from user.press("ESC")
        elif issubclass(cls, bpy.types.Menu):
            yield from user.call("wm.call_menu", name=cls.__name__)
            yield from user.press("ESC")
    user.scene.collision_check.use_sets, user.scene.collision_check.frame_range = False, "AUTO"
    bpy.context.preferences.view.language = "en_US"


def step_disabling_the_add_on_during_a_sweep_leaves_nothing(user):
    violet, scenes = color("duplicate"), len(bpy.data.scenes)
    yield from user.call("collision_check.remove_rule")
    yield from start_long_sweep(user)
    assert len(places_of(user.look_at_viewport(), violet)) > FEW
    yield from user.call("preferences.addon_disable", module=EXTENSION)
    yield from user.point_at_viewport()
    yield from user.settle()
    assert (leftovers(), len(bpy.data.scenes)) == ([], scenes)
    assert len(places_of(user.look_at_viewport(), violet)) < FEW
    yield from user.call("preferences.addon_enable", module=EXTENSION)
    yield from user.call("collision_check.check")
    assert highlighted(user, "duplicate") > FEW
