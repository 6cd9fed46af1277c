"""Using the interface where there is no window, and so no timers."""

import bpy

from collision_check.addon.ui.results.review import review_of
from collision_check.addon.ui.results.view import view_of
from collision_check.addon.ui.running import watch

ops = bpy.ops.collision_check


def view():
    return view_of(bpy.context)


def review():
    """The scene's review, once it has done what the timer would do next."""
    found = review_of(bpy.context)
    watch.settle(found, live=view().live)
    return found


def checked(*, live=False):
    view().live = live
    assert ops.check() == {"FINISHED"}
    return review()


def listing():
    return review().listed(bpy.context)


def choose(*names):
    rows = listing().rows
    index = next(index for index, row in enumerate(rows) if set(names) <= set(row.finding.labels))
    bpy.context.window_manager.collision_check_list.index = index
    return rows[index]


def pairs(findings):
    return {(finding.kind.value, *finding.labels) for finding in findings}


def found():
    return pairs(review().result.new_faults)


def drawn():
    picture = review().picture_for(bpy.context)
    return pairs(finding for page in picture.buffers.pages for finding in page.findings)


def select(*objects):
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)


def viewport():
    """A context in the start-up file's viewport, which is laid out even where there is no window."""
    window = bpy.context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    region = next(region for region in area.regions if region.type == "WINDOW")
    return bpy.context.temp_override(window=window, area=area, region=region)
