"""The F-curves that animate a data-block, and when in the scene their keys fall."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import bpy
import numpy as np

from ....core.base.arrays import Floats


class Clip(NamedTuple):
    """An action as one data-block plays it: directly, or through an NLA strip."""

    curves: list[bpy.types.FCurve]
    strip: bpy.types.NlaStrip | None

    def scene_times(self, times: Floats) -> Floats:
        """When the scene reaches these times of the action: never, once, or in each repeat."""
        strip = self.strip
        if strip is None:
            return times
        start, end = strip.action_frame_start, strip.action_frame_end
        inside = times[(times >= start) & (times <= end)]
        offsets = end - inside if strip.use_reverse else inside - start
        repeats = np.arange(math.ceil(strip.repeat))[:, None] * (end - start)
        played: Floats = strip.frame_start + (repeats + offsets).ravel() * strip.scale
        return played[played <= strip.frame_end + 0.5]


def animation_of(block: bpy.types.ID) -> bpy.types.AnimData | None:
    return getattr(block, "animation_data", None)


def animated_blocks(depsgraph: bpy.types.Depsgraph) -> list[bpy.types.ID]:
    """The originals of everything in the depsgraph that has keys or drivers."""
    blocks = [block.original for block in depsgraph.ids if block.original]
    blocks += [tree for block in blocks if not isinstance(block, bpy.types.Object) and (tree := _node_tree(block))]
    return [block for block in dict.fromkeys(blocks) if animation_of(block)]


def curves_of(player: Any) -> list[bpy.types.FCurve]:
    """What animation data or an NLA strip plays of its action. From Blender 4.4 on, that is one slot."""
    action = player.action
    if action is None:
        return []
    if not getattr(action, "layers", None):
        return list(getattr(action, "fcurves", ()))
    slot = player.action_slot
    bags = [strip.channelbag(slot) for layer in action.layers for strip in layer.strips] if slot else []
    return [curve for bag in bags if bag for curve in bag.fcurves]


def strips_of(track: bpy.types.NlaTrack | bpy.types.NlaStrip) -> Iterator[bpy.types.NlaStrip]:
    """Meta strips included, and what they hold."""
    for strip in track.strips:
        yield strip
        yield from strips_of(strip)


def clips_of(block: bpy.types.ID) -> list[Clip]:
    """What plays, without muted tracks and strips."""
    data = animation_of(block)
    if data is None:
        return []
    tracks = [track for track in data.nla_tracks if track.is_solo or not track.mute] if data.use_nla else []
    strips = [strip for track in tracks for strip in strips_of(track) if not strip.mute]
    return [Clip(curves_of(data), None), *(Clip(curves_of(strip), strip) for strip in strips)]


def keyed_curves(block: bpy.types.ID) -> list[bpy.types.FCurve]:
    return [curve for clip in clips_of(block) for curve in clip.curves]


def drivers_of(block: bpy.types.ID) -> Iterable[bpy.types.FCurve]:
    data = animation_of(block)
    return data.drivers if data else ()


def key_points(curve: bpy.types.FCurve, which: str = "co") -> Floats:
    """(n, 2): the time and value of each key, or of its "handle_left" or "handle_right"."""
    points = np.empty((len(curve.keyframe_points), 2), dtype=np.float32)
    curve.keyframe_points.foreach_get(which, points.ravel())
    return points.astype(np.float64)


def frames_per_animation_frame(scene: bpy.types.Scene) -> float:
    """Time stretching, which moves every key."""
    return scene.render.frame_map_new / scene.render.frame_map_old


def _node_tree(block: bpy.types.ID) -> bpy.types.ID | None:
    return getattr(block, "node_tree", None)
