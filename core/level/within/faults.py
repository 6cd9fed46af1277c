"""The faults of a mesh by itself: faces that lie on each other, doubled parts, and the verdicts between its parts."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ...base.arrays import Floats, Ints, argmax_by_group, chunks, components, groups, hash_rows, unique_inverse
from ...base.messages import Message
from ...base.tolerances import MAX_NUDGE, inclusive
from ...base.vectors import cross, length, unit
from ...bvh.broad_phase import candidate_pairs
from ...bvh.tree import ITEMS_AT_ONCE, gathered
from ...mesh.collisions import Verdict
from ...mesh.coplanar import CoplanarOverlap, CoplanarPolygons
from ...mesh.instances import MeshInstances
from ...mesh.pairs import MeshPairs
from ...mesh.parts import LooseParts, loose_parts, submesh
from ...mesh.self_overlap import drawn_corners, self_overlaps
from ...shapes import Mesh
from ...shapes.bounds import local_boxes, world_boxes
from ...tasks import Task, Work, paced, part
from ...world import World
from ..bodies import Body
from ..findings import Finding, Kind, Marks, Side, as_point
from ..options import Options, Within
from ..out_of_sight import bury_out_of_sight
from ..pairs import finding_of

MAX_PLACES = 20_000  # At which the faces of one mesh lie on each other.
MAX_PART_PAIRS = 200_000  # Of one mesh's loose parts, whose boxes meet.
_WHOLE = 0.999  # Two parts are one surface twice if so much of each lies on the other.
_ONE_PLACE = 0.5  # Metres.
_STAGE = "Looking within meshes"
_NOBODY = Body("", Mesh(np.zeros((1, 3)), [(0, 0, 0)]))


@dataclass
class Faults:
    """Findings with no body yet, where the mesh stood when it was examined. They do not keep the mesh alive."""

    pose: Floats
    certain: list[Finding] = field(default_factory=list)
    flicker: list[Finding] = field(default_factory=list)  # Faults only where they are in sight.
    unchecked: str | None = None


def find_faults(meshes: MeshInstances, options: Options) -> Task[list[Faults]]:
    """For each row."""
    store, pairs = meshes.store, MeshPairs.of(meshes, meshes, options.tolerance, float(inclusive(options.flush)))
    found = [Faults(pose) for pose in meshes.poses]
    rows, items = np.arange(len(meshes)), gathered([], 3)
    while len(rows):
        items, crowded = yield from paced(self_overlaps(pairs[rows]), _STAGE, 0, 0.5)
        items[0] = rows[items[0]]
        if not crowded.any():
            break
        for row in rows[crowded].tolist():
            found[row].unchecked = Message("too many of its faces lie close together to look for flicker among them")
        rows = rows[~crowded]
    overlaps = {row: items[1:, places] for row, places in groups(items[0])}

    for row, number in enumerate(meshes.mesh.tolist()):
        mesh, count, faults = store.meshes[number], store.ranges[1, number], found[row]
        judged: set[tuple[int, int]] = set()
        if len(loose_parts(store, mesh)) > 1:
            judged = yield from part(_between_parts(meshes[np.array([row])], options, faults), 0.5, 1)
        if row in overlaps or count < len(mesh.triangles):
            faces = store.source[overlaps.get(row, items[1:, :0])]
            yield from paced(_flush_faces(pairs[np.array([row])], faces, judged, faults), _STAGE, 0.5, 1)
    return found


def _between_parts(placed: MeshInstances, options: Options, faults: Faults) -> Task[set[tuple[int, int]]]:
    """Add what a check of the loose parts as objects would find, or only the duplicates. Returns the pairs at fault."""
    parts = loose_parts(placed.store, placed.store.meshes[placed.mesh[0]])
    everything = options.within is Within.ALL
    boxes = np.hstack([parts.low + parts.high, parts.high - parts.low]) / 2
    low, high = world_boxes(boxes, np.broadcast_to(faults.pose, (len(parts), 4, 4)))
    margin = inclusive(max(options.tolerance, options.clearance, MAX_NUDGE))
    near: list[Ints] = []
    for some in candidate_pairs(low, (high if everything else low) + margin):
        near.append(some if everything else some[:, np.abs(high[some[0]] - high[some[1]]).max(axis=1) <= margin])
        if sum(each.shape[1] for each in near) > MAX_PART_PAIRS:
            faults.unchecked = Message(
                "more than {limit:,} pairs of its loose parts lie close together", limit=MAX_PART_PAIRS
            )
            return set()
    used, pairs = np.unique(gathered(near, 2).ravel(), return_inverse=True)
    if not pairs.size:
        return set()
    meshes, pairs = [parts.mesh(each) for each in used.tolist()], pairs.reshape(2, -1)
    world = World(meshes, faults.pose, store=placed.store, check=False)
    found = yield from world.collide(pairs, options.tolerance, options.clearance, options.touching)
    bury_out_of_sight(world, pairs, found)
    listed = (found.verdict != Verdict.CLEAR) & ((found.verdict != Verdict.TOUCHING) | options.touching)
    # A part and its copy turned inside out are the two sides of one surface.
    rooms, doubled = placed.store.room[placed.store.add(meshes)][pairs], found.verdict == Verdict.DUPLICATE
    listed = np.where(doubled, rooms[0] == rooms[1], listed & everything)
    for row in np.flatnonzero(listed).tolist():
        own = pairs[:, row].tolist()
        a, b = (Side(_NOBODY, meshes[each], faults.pose) for each in own)
        triangles = parts.triangles(int(used[own[int(found.swapped[row])]]))
        faults.certain.append(replace(finding_of(found, row, a, b, 0), triangles=triangles))
    return set(map(tuple, used[pairs].T[listed & (found.verdict >= Verdict.Z_FIGHTING)].tolist()))


def _flush_faces(placed: MeshPairs, faces: Ints, judged: set[tuple[int, int]], faults: Faults) -> Work[None]:
    """Add a finding for each place where `faces`, (2, k) of the mesh's own triangles, or repeats, lie on each other."""
    store, instance = placed.a.store, placed.a
    mesh = store.meshes[instance.mesh[0]]
    parts = loose_parts(store, mesh)
    repeats = np.flatnonzero((parts.original >= 0) & (parts.original != np.arange(len(parts.original))))
    faces = np.hstack([faces, [parts.original[repeats], repeats]])
    if not faces.size:
        return
    faces = np.where(parts.part[faces[0]] > parts.part[faces[1]], faces[::-1], faces)
    leader, place = _places(mesh, parts, faces, faults.pose)
    if len(leader) > MAX_PLACES:
        faults.unchecked = Message("its faces lie on each other in more than {limit:,} places", limit=MAX_PLACES)
        return

    own, triangles = store.triangles_of(instance.mesh)
    stored = np.zeros(len(mesh.triangles), dtype=np.intp)
    stored[store.source[triangles]] = triangles
    pairs = placed[np.zeros_like(leader)]
    overlap = CoplanarOverlap(pairs)
    for some in chunks(len(place), ITEMS_AT_ONCE):
        items = np.vstack([place[some], stored[parts.original[faces[:, some]]]])
        a, b = (drawn_corners(pairs.a, items[0], each) for each in items[1:])
        overlap.add(items, a, b, unit(cross(b[:, 1] - b[:, 0], b[:, 2] - b[:, 0])))
        yield

    corners, used = instance.corners(own, triangles), np.flatnonzero(parts.part >= 0)
    areas = length(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])) / 2
    part_areas = np.bincount(parts.part[used], areas[stored[parts.original[used]] - triangles[0]])
    pieces = CoplanarPolygons.joined(overlap.samples)
    largest = pieces[argmax_by_group(pieces.row, pieces.area, len(leader))]
    largest = largest[overlap.fights(pairs.tolerance)[largest.row]]
    fans = np.concatenate([each for _, each in overlap.drawn], axis=2).T
    drawn, members = dict(groups(np.concatenate([rows for rows, _ in overlap.drawn]))), dict(groups(place))
    for column, row in enumerate(largest.row.tolist()):
        one, other = parts.part[faces[:, leader[row]]].tolist()
        if (one, other) in judged or row not in drawn:
            continue
        area, both = float(overlap.area[row]), faces[:, members[row]]
        doubled = one != other and min(area, *part_areas[[one, other]]) >= _WHOLE * part_areas[[one, other]].max()
        if one == other:
            meshes = [submesh(mesh.vertices, mesh.triangles[np.unique(both)])] * 2
        else:
            meshes = [parts.mesh(each) for each in sorted((other, one), key=part_areas.__getitem__)]
        if doubled and placed.flush[0] > MAX_NUDGE:  # Parts that are farther apart than a nudge only flicker.
            boxes = local_boxes(meshes)
            doubled = bool(np.linalg.norm(faults.pose[:3, :3] @ (boxes[0, :3] - boxes[1, :3])) <= MAX_NUDGE)
        (faults.certain if doubled else faults.flicker).append(
            Finding(
                kind=Kind.DUPLICATE if doubled else Kind.Z_FIGHTING,
                a=Side(_NOBODY, meshes[0], faults.pose),
                b=Side(_NOBODY, meshes[1], faults.pose),
                frame=0,
                point=as_point(largest.centre[:, column]),
                area=min(area, float(part_areas[other])) if doubled else area,
                marks=Marks(patch=fans[drawn[row]]),
                triangles=parts.triangles(other) if doubled else np.unique(both),
            )
        )
        yield


def _places(mesh: Mesh, parts: LooseParts, faces: Ints, pose: Floats) -> tuple[Ints, Ints]:
    """Number the pairs of faces: one place for two parts, and within a part, for the faces that lie close together."""
    one, other = parts.part[faces]
    inner = np.flatnonzero(one == other)
    positions = hash_rows(*mesh.vertices[mesh.triangles[faces[:, inner]].ravel()].T)
    corners = unique_inverse(positions)[1].reshape(2, -1, 3)
    linked = components(corners.size, np.broadcast_to(corners[:1, :, :1], corners.shape).ravel(), corners.ravel())
    first, patch = unique_inverse(linked[corners[0, :, 0]])
    if 1 < len(first) <= MAX_PLACES:
        centres = mesh.vertices[mesh.triangles[faces[0, inner[first]]]].mean(axis=1) @ pose[:3, :3].T
        patch = components(len(first), *gathered(candidate_pairs(centres, centres + _ONE_PLACE), 2))[patch]
    cluster = np.zeros_like(one)
    cluster[inner] = patch
    return unique_inverse(hash_rows(one, other, cluster))
