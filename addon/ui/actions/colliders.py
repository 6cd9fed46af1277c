"""Create Colliders: real objects around meshes, named as an engine expects.

`plan_colliders` does the slow fitting and changes nothing, so it can be stopped. `create_colliders` then writes it all.
"""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from ....core.base.arrays import Floats, Ints
from ....core.base.messages import message_of
from ....core.decomposition.colliders import Collider, Fitting, Form, Part, fit_collider
from ....core.decomposition.search import DEFAULT_ERROR, STAGE
from ....core.level.errors import CheckError
from ....core.level.options import Geometry, Naming, Options
from ....core.tasks import Progress, Task, part
from ...scene.meshes import read_triangles, read_vertices
from ...scene.outline import Outline
from ...scene.roles import RoleReader
from ...scene.usage import classify_objects
from ...settings import options_of, settings_of
from ...units import metres_per_unit
from ..stubs import Context
from ..text import wording
from ..text.wording import tr

Engine: TypeAlias = Literal["UNREAL", "GODOT", "UNITY"]

FLAT_ANGLE = 1e-4  # Radians. Triangles that meet at less become one face.
MAX_NAME_BYTES = 63
# PhysX takes 255 vertices and Jolt 256. Unity takes 255 triangles.
MAX_HULL_VERTICES: dict[Engine, int] = {"UNREAL": 255, "GODOT": 255, "UNITY": 129}


@dataclass(frozen=True)
class Recipe:
    engine: Engine
    fitting: Fitting
    replace_old: bool = False


class Placement(NamedTuple):
    obj: bpy.types.Object
    frame: Matrix  # Its place in the world, without scale.
    size: float  # Its greatest scale.


@dataclass
class Plan:
    recipe: Recipe
    # Each collider, in metres for the largest of the objects that share it.
    colliders: list[tuple[Collider, list[Placement]]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class Made(NamedTuple):
    objects: list[bpy.types.Object]
    summary: str
    warned: bool


def remake_colliders(context: Context, obj: bpy.types.Object, max_error: float = DEFAULT_ERROR) -> Task[Made]:
    """Replace a mesh's colliders with automatic ones, named as its old ones, for the scene's engine, or as most are."""
    roles, old = RoleReader(options_of(context.scene).naming), _old_colliders(context)
    examples = old.get(obj) or context.scene.objects
    prefixed = [
        role.prefixed or role.mark == "collider"
        for each in examples
        if (role := roles.role_of(each.name)) and not role.left_out
    ]
    engine: Engine = "UNREAL" if 2 * sum(prefixed) >= len(prefixed) else "GODOT"
    if (chosen := settings_of(context.scene).engine) != "NONE" and not (
        old.get(obj) and (chosen == "GODOT") != (engine == "GODOT")
    ):
        engine = chosen
    plan = Plan(Recipe(engine, Fitting(max_error=max_error), replace_old=True))
    yield from plan_colliders(context, [obj], plan)
    return create_colliders(context, plan)


def plan_colliders(context: Context, objects: Iterable[bpy.types.Object], plan: Plan) -> Task[None]:
    """Fill in the plan: one fit for each distinct mesh, however many copies of whatever size there are."""
    engine, fitting = plan.recipe.engine, plan.recipe.fitting
    if fitting.form == "mesh" and engine == "UNREAL":
        raise CheckError(tr("Unreal imports no triangle mesh as a collider. Use Automatic, or Complex as Simple there"))
    max_vertices = min(fitting.max_vertices, MAX_HULL_VERTICES[engine])
    fitting = replace(fitting, max_vertices=max_vertices, rounded=engine != "GODOT")
    outline, depsgraph = Outline(context.view_layer), context.evaluated_depsgraph_get()
    naming, unit = options_of(context.scene).naming, metres_per_unit(context.scene)
    usages = classify_objects(outline, Options(naming=naming))
    unseen = {name for name, usage in usages.items() if usage.left_out}

    shared: dict[bytes, tuple[Floats, Ints, list[Placement]]] = {}
    for obj in [obj for obj in objects if obj.type == "MESH" and outline.name_of(obj) not in unseen]:
        evaluated = obj.evaluated_get(depsgraph)
        vertices, triangles = read_vertices(evaluated), read_triangles(evaluated)
        # A collider has no scale in the world, so that a sphere is one however its mesh is stretched.
        frame = Matrix.LocRotScale(*obj.matrix_world.decompose()[:2], None)
        stretch = np.array(frame.inverted_safe() @ obj.matrix_world)[:3, :3]
        size = float(np.linalg.norm(stretch, axis=0).max())
        if not (len(vertices) and np.isfinite(vertices).all() and 0 < size < np.inf):
            plan.problems.append(tr("{name} has no usable mesh", name=obj.name))
            continue
        stretch /= size
        shape = b"".join(each.tobytes() for each in (vertices, triangles, stretch.round(5) + 0.0))
        key = hashlib.sha1(shape, usedforsecurity=False).digest()
        if key not in shared:
            shared[key] = vertices @ stretch.T, triangles[:, ::-1] if np.linalg.det(stretch) < 0 else triangles, []
        shared[key][2].append(Placement(obj, frame, size))
        yield Progress(STAGE, 0.0)

    for done, (vertices, triangles, placements) in enumerate(shared.values()):
        task = fit_collider(vertices * unit * max(each.size for each in placements), triangles, fitting)
        try:
            plan.colliders.append(((yield from part(task, done / len(shared), (done + 1) / len(shared))), placements))
        except ValueError as error:
            name = placements[0].obj.name
            usable = tr("{name} got no collider: {cause}", name=name, cause=message_of(error))
            plan.problems.append(usable if len(triangles) else tr("{name} has no usable mesh", name=name))


def create_colliders(context: Context, plan: Plan) -> Made:
    """Make the planned objects, and add them to the selection. Raises `CheckError` if there is none to make."""
    scene, recipe = context.scene, plan.recipe
    old = _old_colliders(context)
    namer, homes = _Namer(recipe.engine, options_of(scene).naming), _homes(context)
    made: list[bpy.types.Object] = []
    problems, errors = list(plan.problems), []
    closed, coarse, doubled = [], [], []
    for collider, placements in plan.colliders:
        largest = max(each.size for each in placements)
        meshes: dict[tuple[int, float], bpy.types.Mesh] = {}
        for obj, frame, size in placements:
            if not namer.has_room(obj.name, collider.parts):
                problems.append(tr("Shorten the name of {name}: its colliders must hold all of it", name=obj.name))
                continue
            if recipe.replace_old:
                namer.forget(_remove(old.pop(obj, [])))
            if obj in old:
                doubled.append(obj.name)
            scale = float(f"{size / largest / metres_per_unit(scene):.6g}")
            names = namer.names(obj.name, [piece.form for piece in collider.parts])
            for number, (name, piece) in enumerate(zip(names, collider.parts, strict=True)):
                if (number, scale) not in meshes:
                    meshes[number, scale] = _mesh(name, piece, scale)
                made.append(_child(name, meshes[number, scale], obj, frame, piece.pose, scale))
                for collection in homes.get(obj) or [scene.collection]:
                    collection.objects.link(made[-1])
            if collider.error is not None:
                errors.append(collider.error * size / largest)
                if recipe.fitting.form is None and errors[-1] > recipe.fitting.max_error:
                    coarse.append(obj.name)
            if collider.closes_opening:
                closed.append(obj.name)
    if not made:
        reasons = wording.some(problems, len(problems))
        raise CheckError(reasons or tr("The selected meshes are colliders, or are never drawn"))
    context.view_layer.update()
    for obj in set(made).intersection(context.view_layer.objects):
        obj.select_set(True)

    words = [tr("Colliders created: {count}", count=len(made))]
    if errors:
        words.append(tr("They stick out by at most {length}", length=wording.length(max(errors), scene)))
    warnings = [
        tr("One shape closes an opening in {names}: try Automatic", names=_some(closed)) if closed else "",
        tr("The piece limit was reached for {names}", names=_some(coarse)) if coarse else "",
        _some(problems),
    ]
    notes = [tr("The old colliders of {names} were kept", names=_some(doubled))] if doubled else []
    return Made(made, ". ".join(filter(None, [*words, *warnings, *notes])), any(warnings))


def _some(names: list[str]) -> str:
    return wording.some(names, len(names))


def _old_colliders(context: Context) -> dict[bpy.types.Object, list[bpy.types.Object]]:
    """For each mesh, the objects in this scene that are named as its colliders, and as those of no other."""
    outline, naming = Outline(context.view_layer), options_of(context.scene).naming
    roles, found = RoleReader(naming), defaultdict(list)
    for name, usage in classify_objects(outline, Options(geometry=Geometry.COLLIDERS, naming=naming)).items():
        if len(usage.replaces) == 1 and name in outline.objects and usage.replaces[0] in outline.objects:
            role = roles.role_of(outline.objects[name].name)
            if role and not role.drawn:
                found[outline.objects[usage.replaces[0]]].append(outline.objects[name])
    return dict(found)


def _remove(colliders: list[bpy.types.Object]) -> list[str]:
    """Delete those that this file owns, and return their names. Their children stay where they are."""
    owned = [obj for obj in colliders if not (obj.library or obj.override_library)]
    names = [obj.name for obj in owned]
    for obj in owned:
        for child in obj.children:
            place = child.matrix_world.copy()
            child.parent, child.matrix_world = obj.parent, place
        data = obj.data
        bpy.data.objects.remove(obj)
        if isinstance(data, bpy.types.Mesh) and not data.users:
            bpy.data.meshes.remove(data)
    return names


def _homes(context: Context) -> dict[bpy.types.Object, list[bpy.types.Collection]]:
    """The collections that each object's colliders join. The rigid-body world's would make bodies of them."""
    world, homes = context.scene.rigidbody_world, defaultdict(list)
    for collection in context.scene.collection, *bpy.data.collections:
        if not (collection.library or collection.override_library or (world and collection == world.collection)):
            for obj in collection.objects:
                homes[obj].append(collection)
    return homes


def _child(
    name: str, mesh: bpy.types.Mesh, owner: bpy.types.Object, frame: Matrix, pose: Floats, scale: float
) -> bpy.types.Object:
    child = bpy.data.objects.new(name, mesh)
    child.parent, child.matrix_parent_inverse = owner, owner.matrix_world.inverted_safe() @ frame
    child.matrix_basis = Matrix(np.column_stack([pose[:, :3], pose[:, 3] * [scale, scale, scale, 1]]).tolist())
    child.display_type, child.hide_render = "WIRE", True
    return child


def _mesh(name: str, piece: Part, scale: float) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata((piece.surface.vertices * scale).tolist(), [], piece.surface.triangles.tolist())
    if piece.form != "mesh":
        editable = bmesh.new()
        editable.from_mesh(mesh)
        bmesh.ops.dissolve_limit(editable, angle_limit=FLAT_ANGLE, edges=editable.edges[:])
        editable.to_mesh(mesh)
        editable.free()
    return mesh


class _Namer:
    """Unreal and Unity number an object's colliders. Godot has a suffix, and Blender numbers those."""

    def __init__(self, engine: Engine, naming: Naming) -> None:
        self._engine, self._naming = engine, naming
        self._taken = {name.lower() for name in bpy.data.objects.keys()}  # noqa: SIM118

    def has_room(self, owner: str, parts: list[Part]) -> bool:
        """Whether the owner's whole name fits in its colliders', by which alone Unreal matches them."""
        longest = max(len(f"{self._mark(each.form)}{owner}_{len(parts):02}".encode()) for each in parts)
        return self._engine == "GODOT" or longest <= MAX_NAME_BYTES

    def forget(self, names: list[str]) -> None:
        self._taken -= {name.lower() for name in names}

    def names(self, owner: str, forms: list[Form]) -> Iterator[str]:
        numbers = itertools.count()
        for form in forms:
            mark = self._mark(form)
            if self._engine == "GODOT":
                yield owner.encode()[: MAX_NAME_BYTES - len(f"{mark}.001".encode())].decode(errors="ignore") + mark
                continue
            # UCX_Wall_01 would go to a mesh that is called Wall_01.
            stems = (f"{owner}_{number:02}" for number in numbers)
            name = next(mark + stem for stem in stems if self._taken.isdisjoint((stem.lower(), (mark + stem).lower())))
            self._taken.add(name.lower())
            yield name

    def _mark(self, form: Form) -> str:
        suffixes = "mesh_only_suffixes" if form == "mesh" else "hull_only_suffixes"
        marks = suffixes if self._engine == "GODOT" else f"{form}_prefixes"
        mark: str = (getattr(self._naming, marks) or getattr(Naming(), marks))[0]
        return mark
