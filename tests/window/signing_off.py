"""Runs inside Blender. Thirty sunk props are mended, and a list is worked through with the keys."""

import bpy
import numpy as np
from scenario import CHECK, icons_of

MEND, ABOVE_HEADING = 0.25, 54  # From the icon of the active finding.
TICK, SECOND_LINE = 0.125, 17  # From the icon of a row.


def cube(name, size, at):
    bpy.ops.mesh.primitive_cube_add(size=1, location=at)
    bpy.context.object.name, bpy.context.object.scale = name, size


def barrels(user):
    return np.array([obj.location for obj in user.scene.objects if obj.name.startswith("Barrel")])


def faults(user):
    return sorted(finding.a.body.object for finding in user.review.result.new_faults)


def check(user):
    yield from user.call("ed.undo_push")
    yield from user.click_sidebar(*CHECK)
    yield from user.finish_check()


def step_one_click_mends_thirty_props_and_one_undo_takes_that_back(user):
    """They are sunk by 3 to 90 cm in a floor of 50 cm, and some stand across two or four of its tiles."""
    yield from user.settle()
    bpy.data.batch_remove(bpy.data.objects)
    with user.in_viewport():
        for x, y in np.ndindex(3, 3):
            cube("Tile", (4, 4, 0.5), (4 * x, 4 * y, -0.25))
        for number, (x, y) in enumerate(np.ndindex(6, 5)):
            cube("Barrel", (0.6, 0.6, 1), (1.75 * x, 1.75 * y, 0.47 - 0.03 * number))
    sunk = barrels(user)
    yield from user.open_sidebar()
    yield from check(user)
    assert len(set(faults(user))) == 30
    yield from user.click_sidebar(MEND, icons_of(user, "intersecting")[2] - ABOVE_HEADING)
    yield from user.finish_check()
    user.photograph("mended")
    assert np.abs(barrels(user) - (sunk * (1, 1, 0) + (0, 0, 0.5))).max() < 1e-4
    assert (faults(user), user.review.outdated) == ([], False)
    yield from user.point_at_viewport()
    yield from user.press("Z", ctrl=True)
    assert (barrels(user) == sunk).all()


def step_accept_goes_on_without_a_dialog(user):
    bpy.data.batch_remove([obj for obj in user.scene.objects if obj.name.startswith("Barrel")])
    with user.in_viewport():
        for number, name in enumerate(("Anvil", "Bench", "Cart", "Drum", "Urn", "Well")):
            cube(name, (1, 1, 1), (4 * (number % 3), 4 * (number // 3), 0.1 + 0.05 * number))
    yield from check(user)
    yield from user.click_sidebar(0.4, icons_of(user, "intersecting")[1])
    yield from user.press("RIGHT_ARROW", alt=True, shift=True)
    assert user.review.listing.active.finding.a.body.object == faults(user)[0] == "Bench"
    assert (user.space.region_3d.view_location - user.scene.objects["Bench"].location).length < 1.5


def step_must_fix_takes_a_note_and_goes_on(user):
    yield from user.press("LEFT_ARROW", alt=True, shift=True)
    for key in "UP":
        yield from user.press(key, key.lower())
    yield from user.press("RET")
    yield from user.press("RET")
    assert [(f.a.body.object, f.note) for f in user.review.result.new_faults if f.must_fix] == [("Bench", "up")]
    assert user.review.listing.active.finding.a.body.object == "Cart"


def step_a_rows_second_line_goes_to_it(user):
    yield from user.click_sidebar(0.22, icons_of(user, "intersecting")[4] + SECOND_LINE)
    assert user.review.listing.active.finding.a.body.object == "Well"


def step_several_rows_are_chosen_and_mended_with_a_key(user):
    for row in icons_of(user, "intersecting")[2:4]:
        yield from user.click_sidebar(TICK, row + SECOND_LINE)
    user.photograph("chosen")
    yield from user.press("M", alt=True, shift=True)
    yield from user.finish_check()
    assert faults(user) == ["Bench", "Cart", "Well"]
