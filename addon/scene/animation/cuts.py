"""Where to cut time so that no key, jump or full rotation is missed between two samples, and where keys wrap."""

import math
from collections.abc import Iterable, Iterator

import bpy
import numpy as np

from ....core.base.arrays import Bools, Floats, expand
from ....core.level.errors import MAX_FRAMES, require_within
from ....core.level.sweep.animation import instant, snapped
from ....core.level.sweep.wraps import Wrap
from ..placements import object_namer
from .curves import Clip, clips_of, frames_per_animation_frame, key_points

# The value of "CONSTANT" among a key's interpolations.
_CONSTANT = 0
_ANGLES = ("rotation_euler", "rotation_axis_angle")
# The probes within a step detect any rotation up to this, whereas full rotations can look like none.
_LARGEST_TURN = 1.5 * math.pi
# An eased stretch is at most this many times as steep as its chord.
_STEEPEST_EASING = 8
_MOST_CUTS = 20 * MAX_FRAMES
# Baked keys are at most this many frames apart: an imported clip may have a lower rate than the scene.
_BAKED = 2.5


def find_cuts(blocks: Iterable[bpy.types.ID], scene: bpy.types.Scene, first: float, last: float) -> Floats:
    stretch = frames_per_animation_frame(scene)
    cuts: list[Floats] = [np.empty(0)]
    jumps = cuts.copy()
    for clip in (clip for block in blocks for clip in clips_of(block)):
        strip = clip.strip
        start, end = _action_range(clip, first / stretch, last / stretch)
        clip_cuts, clip_jumps = _times_in(clip, start, end)
        cuts.append(clip.scene_times(clip_cuts))
        jumps.append(clip.scene_times(clip_jumps))
        if strip:
            cuts.append(np.array([strip.frame_start + strip.blend_in, strip.frame_end - strip.blend_out]))
            cuts.append(clip.scene_times(np.array([start, end])))
    landings = np.concatenate(jumps) * stretch
    return np.unique(np.concatenate([np.concatenate(cuts) * stretch, landings - instant(landings)]))


def find_wraps(blocks: Iterable[bpy.types.ID], scene: bpy.types.Scene, first: float, last: float) -> list[Wrap]:
    """The steps in which a baked Euler angle wraps round, or a baked quaternion changes its sign."""
    stretch, name_of, wraps = frames_per_animation_frame(scene), object_namer(), set()
    for obj in (block for block in blocks if isinstance(block, bpy.types.Object)):
        for clip in clips_of(obj):
            start, end = _action_range(clip, first / stretch - _BAKED, last / stretch + _BAKED)
            for curve, keys, wrapped in _wrapping_keys(clip):
                for step in np.flatnonzero(wrapped & (np.diff(keys) <= _BAKED)):
                    middles = _repeated(curve, keys[step : step + 2].mean(keepdims=True), keys, start, end)
                    half = (keys[step + 1] - keys[step]) / 2 * (clip.strip.scale if clip.strip else 1)
                    ends = snapped((clip.scene_times(middles)[:, None] + [-half, half]) * stretch)
                    wraps |= {Wrap(name_of(obj), *times) for times in ends.tolist()}
    return sorted(wraps)


def _wrapping_keys(clip: Clip) -> Iterator[tuple[bpy.types.FCurve, Floats, Bools]]:
    """For each rotation: a curve of it, the times of its keys, and after which of those it wraps."""
    quaternions: dict[str, list[bpy.types.FCurve]] = {}
    for curve in clip.curves:
        if curve.data_path.endswith("rotation_quaternion"):
            quaternions.setdefault(curve.data_path, []).append(curve)
        elif curve.data_path.endswith("rotation_euler"):
            times, angles = key_points(curve).T
            turns = np.abs(np.diff(angles))
            # A spin that is meant leaves the range of one turn, in which baked angles stay.
            yield curve, times, (turns > math.pi) & (turns < math.tau) & (np.abs(angles) <= math.tau).all()
    for curves in quaternions.values():
        keys = [own for own in map(key_points, curves) if len(own)]
        times = np.unique(np.concatenate([np.empty(0), *(own[:, 0] for own in keys)]))
        values = np.array([np.interp(times, *own.T) for own in keys], ndmin=2)
        yield curves[0], times, (values[:, 1:] * values[:, :-1]).sum(axis=0) < 0


def _action_range(clip: Clip, first: float, last: float) -> tuple[float, float]:
    return (clip.strip.action_frame_start, clip.strip.action_frame_end) if clip.strip else (first, last)


def _times_in(clip: Clip, start: float, end: float) -> tuple[Floats, Floats]:
    """The cuts and the jumps of an action between two of its own times."""
    cuts: list[Floats] = [np.empty(0)]
    jumps = cuts.copy()
    for curve in clip.curves:
        keys = key_points(curve)
        if curve.mute or _is_flat(curve, keys):
            continue
        times = _repeated(curve, keys[:, 0], keys[:, 0], start, end)
        cuts.append(times)
        jumps.append(_repeated(curve, _jumps(curve, keys), keys[:, 0], start, end))
        if curve.data_path.endswith(_ANGLES) and (curve.modifiers or _may_spin(keys)):
            cuts.append(_turn_cuts(curve, times, start, end))
    return np.unique(np.concatenate(cuts)), np.unique(np.concatenate(jumps))


def _is_flat(curve: bpy.types.FCurve, keys: Floats) -> bool:
    """Baked clips key every channel, and most of those never change."""
    if curve.modifiers or np.diff(keys[:, 1]).any():
        return False
    return all((key_points(curve, handle)[:, 1] == keys[:, 1]).all() for handle in ("handle_left", "handle_right"))


def _jumps(curve: bpy.types.FCurve, keys: Floats) -> Floats:
    interpolations = np.empty(len(keys), dtype=np.int32)
    curve.keyframe_points.foreach_get("interpolation", interpolations)
    times: Floats = keys[1:, 0][(interpolations[:-1] == _CONSTANT) & (np.diff(keys[:, 1]) != 0)]
    return times


def _repeated(curve: bpy.types.FCurve, times: Floats, keys: Floats, start: float, end: float) -> Floats:
    """The times within the range, with their copies if a Cycles modifier repeats the curve."""
    cycles = next((m for m in curve.modifiers if isinstance(m, bpy.types.FModifierCycles) and not m.mute), None)
    if cycles and len(keys) > 1 and (period := keys[-1] - keys[0]) > 0:
        _require_few(len(times) * (end - start) / period)
        if "MIRROR" in (cycles.mode_before, cycles.mode_after):
            times = np.concatenate([times, keys[0] + keys[-1] - times])
        copies = np.arange(math.floor((start - keys[-1]) / period), math.ceil((end - keys[0]) / period) + 1)
        times = (times + period * copies[:, None]).ravel()
    return times[(times >= start) & (times <= end)]


def _may_spin(keys: Floats) -> bool:
    turns, frames = np.abs(np.diff(keys[:, 1])), np.diff(keys[:, 0])
    return bool((turns * np.minimum(1, _STEEPEST_EASING / np.maximum(frames, 1)) > _LARGEST_TURN).any())


def _turn_cuts(curve: bpy.types.FCurve, keys: Floats, start: float, end: float) -> Floats:
    times = np.union1d(np.arange(math.ceil(start), end), [start, *keys, end])
    turns = np.abs(np.diff(np.nan_to_num([curve.evaluate(time) for time in times.tolist()])))
    _require_few(turns.sum() / _LARGEST_TURN)
    # A power of two lets several spinning things share their cuts.
    parts = 2 ** np.ceil(np.log2(np.maximum(turns / _LARGEST_TURN, 1))).astype(np.intp)
    step, part = expand(np.ones_like(parts), parts - 1)
    cuts: Floats = times[step] + np.diff(times)[step] * part / parts[step]
    return cuts


def _require_few(count: float) -> None:
    require_within(count, _MOST_CUTS, "keys or turns on one F-curve", "Sweep a shorter range.")
