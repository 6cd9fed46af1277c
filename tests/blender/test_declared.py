"""What files declare and Blender's importers ignore: nodes that are not drawn, colliders, and names."""

import base64
import itertools
import json
import struct

import bpy
import pytest

from collision_check.addon.batch.checking import run_job
from collision_check.addon.batch.jobs import Job
from scenes.kit import box, collection, placed
from support.checking import pairs_in

pytestmark = pytest.mark.usefixtures("scene")
TELLS_PRIMS = bpy.app.version >= (4, 4)  # Which object each USD prim became.

CORNERS = list(itertools.product((-0.5, 0.5), repeat=3))
QUADS = (0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)
KHR, OMI = "KHR_physics_rigid_bodies", "OMI_physics_body"


@pytest.fixture
def check(tmp_path):
    def checked(name, contents=None, **changes):
        if contents is not None:
            (tmp_path / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        record = run_job(Job(name=name, source=tmp_path / name, changes=changes)).record
        assert record["error"] is None
        return record

    return checked


def depths(record):
    return [round(finding["depth"], 3) for finding in record["findings"]]


def unchecked(record):
    return [entry["object"] for entry in record["unchecked"]]


def node(name, at=(0, 0, 0), mesh=0, extensions=None, **more):
    made = {"name": name, "translation": at, "extensions": extensions or {}} | more
    return made if mesh is None else made | {"mesh": mesh}


def gltf(*nodes, shown=None, required=(), **extensions):
    """Mesh 0 is a 1 m cube."""
    indices = [quad[k] for quad in QUADS for k in (0, 1, 2, 0, 2, 3)]
    data = struct.pack("<24f36H", *itertools.chain(*CORNERS), *indices)
    children = {child for each in nodes for child in each.get("children", ())}
    return json.dumps({
        "asset": {"version": "2.0"}, "scene": 0, "nodes": nodes, "extensions": extensions,
        "scenes": [{"nodes": shown or sorted(set(range(len(nodes))) - children)}],
        "extensionsUsed": [*extensions, *required], "extensionsRequired": required,
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 8, "type": "VEC3", "min": [-0.5] * 3, "max": [0.5] * 3},
            {"bufferView": 1, "componentType": 5123, "count": 36, "type": "SCALAR"},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 96}, {"buffer": 0, "byteOffset": 96, "byteLength": 72}],
        "buffers": [{"byteLength": 168, "uri": "data:;base64," + base64.b64encode(data).decode()}],
    })  # fmt: skip


def khr(**geometry):
    return {KHR: {"collider": {"geometry": geometry}}}


@pytest.mark.parametrize("extension", [KHR, OMI])
@pytest.mark.parametrize(
    ("kind", "sizes", "top"),
    [
        ("box", {"size": [1, 3, 2]}, 1.5),
        ("sphere", {"radius": 1.2}, 1.2),
        ("capsule", {"height": 2, "radiusTop": 0.3, "radiusBottom": 0.3}, 1.3),
        ("capsule", {"height": 2, "radiusTop": 0.4, "radiusBottom": 0.8}, 1.4),
        ("capsule", {"height": 2.2, "radius": 0.3}, 1.1),
        ("cylinder", {"height": 3, "radiusTop": 0, "radiusBottom": 1}, 1.5),
    ],
)
def test_a_gltf_shape_stands_for_its_mesh(check, extension, kind, sizes, top):
    collider = khr(shape=0) if extension == KHR else {OMI: {"collider": {"shape": 0}}}
    shapes = {
        "KHR_implicit_shapes" if extension == KHR else "OMI_physics_shape": {"shapes": [{"type": kind, kind: sizes}]}
    }
    text = gltf(node("A", extensions=collider), node("Lid", (0, top + 0.45, 0)), required=[extension], **shapes)
    record = check("level.gltf", text, geometry="colliders")
    assert pairs_in(record) == [("intersecting", "A (collider)", "Lid")]
    assert depths(record) == pytest.approx([0.05], abs=0.002) and record["left_out"] == {"replaced by colliders": 1}
    assert check("level.gltf")["findings"] == []


@pytest.mark.parametrize(("hull", "found"), [(True, 1), (False, 0)])
def test_a_gltf_collider_of_nodes_outside_the_scene(check, hull, found):
    posts = node("Left", (-2, 0, 0)), node("Right", (2, 0, 0))
    gate = node("Gate", (9, 0, 0), extensions=khr(node=2, convexHull=hull), scale=[1, 2, 1])
    text = gltf(gate, node("Cart", (9, 0, 0.9)), node("Posts", (0, 5, 0), None, children=[3, 4]), *posts, shown=[0, 1])
    assert depths(check("level.gltf", text, geometry="colliders")) == [0.1] * found


def test_a_gltf_body_is_one_thing_and_a_trigger_does_not_block(check):
    shapes = {"shapes": [{"type": "convex", "convex": {"mesh": 0}}]}
    piece = {OMI: {"collider": {"shape": 0}}}
    text = gltf(
        node("Cart", mesh=None, extensions={OMI: {"motion": {"type": "dynamic"}}}, children=[1, 2, 3, 4]),
        *(node("Bed"), node("Wheel", (0.2, 0, 0))),
        *(node("Front", mesh=None, extensions=piece), node("Back", (0.5, 0, 0), None, piece)),
        node("Zone", extensions={OMI: {"trigger": {"shape": 0}}}),
        node("Post", (1.4, 0, 0), extensions=khr(node=6)),
        OMI_physics_shape=shapes,
    )
    assert pairs_in(check("level.gltf", text, geometry="colliders")) == [("intersecting", "Back (collider)", "Post")]


@pytest.mark.parametrize(
    "extensions",
    [*(khr(shape=k) for k in range(4)), khr(node=9), khr(mesh=9), khr(), {"OMI_collider": {"collider": 0}}],
)
def test_a_gltf_collider_that_cannot_be_read_is_unchecked(check, extensions):
    shapes = [{"type": "plane"}, {"type": "sphere", "sphere": {"radius": -1}}, {"type": "torus"}]
    text = gltf(node("A", extensions=extensions), node("B", (0.9, 0, 0)), KHR_implicit_shapes={"shapes": shapes})
    record = check("level.gltf", text, geometry="colliders")
    assert (unchecked(record), depths(record)) == (["A (collider)"], [0.1])
    assert unchecked(check("level.gltf")) == []


def test_gltf_nodes_that_are_not_drawn(check):
    text = gltf(
        node("Rock", extensions={"MSFT_lod": {"ids": [1]}}),
        node("Far Rock"),
        node("Ghost", extensions={"KHR_node_visibility": {"visible": False}}, children=[3]),
        *(node("Chain"), node("Spare"), node("Crate", (0.9, 0, 0))),
        shown=[0, 2, 5],
    )
    record = check("level.gltf", text)
    assert (pairs_in(record), record["left_out"]) == ([("intersecting", "Crate", "Rock")], {"never drawn": 4})


@pytest.mark.parametrize("form", ["GLB", "GLTF_SEPARATE"])
def test_only_an_extension_that_changes_geometry_is_required(check, tmp_path, form):
    box("A"), box("B", at=(0.9, 0, 0))
    path = tmp_path / ("港 100%.glb" if form == "GLB" else "港 100%.gltf")
    bpy.ops.export_scene.gltf(filepath=str(path), export_format=form)
    data = path.read_bytes()
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    document, rest = (json.loads(data[20:end]), data[end:]) if form == "GLB" else (json.loads(data), b"")
    document |= {"images": [{"uri": "a.ktx2"}], "textures": [{"extensions": {"KHR_texture_basisu": {"source": 0}}}]}
    document["materials"] = [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}]
    document["meshes"][0]["primitives"][0]["material"] = 0

    def requiring(name):
        text = json.dumps(document | {"extensionsUsed": [name], "extensionsRequired": [name]}).encode()
        head = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text + rest), len(text), b"JSON")
        path.write_bytes(head * (form == "GLB") + text + rest)
        return run_job(Job(name="level", source=path)).record

    assert depths(requiring("KHR_texture_basisu")) == [0.1]
    assert "EXT_future_compression" in requiring("EXT_future_compression")["error"]


def usd(*prims, unit=1, up="Z"):
    return f'#usda 1.0\n(\nmetersPerUnit = {unit}\nupAxis = "{up}"\n)\n' + "\n".join(prims)


def prim(kind, name, *lines, at=(0, 0, 0), api=None, meta=""):
    if kind == "Mesh":
        lines += f"int[] faceVertexCounts = {[4] * 6}", f"point3f[] points = {CORNERS}"
        lines += (f"int[] faceVertexIndices = {list(itertools.chain(*QUADS))}",)
    place = f'double3 xformOp:translate = {at}\nuniform token[] xformOpOrder = ["xformOp:translate"]'
    meta += f'\nprepend apiSchemas = ["Physics{api}API"]' if api else ""
    return "\n".join([f'def {kind} "{name}" (\n{meta}\n) {{', place, *lines, "}"])


GUIDE, INVISIBLE = 'uniform token purpose = "guide"', 'token visibility = "invisible"'


@pytest.mark.parametrize(("unit", "up", "nested"), [(1, "Z", True), (0.5, "Y", True), (0.5, "Y", False)])
@pytest.mark.parametrize(
    ("kind", "lines", "reach"),
    [
        ("Mesh", [GUIDE], 0.5),
        ("Cube", [INVISIBLE, "double size = 1.5"], 0.75),
        ("Capsule", [GUIDE, 'uniform token axis = "Y"', "double height = 1", "double radius = 0.2"], 0.7),
    ],
)
def test_an_unseen_usd_collider_stands_for_its_mesh(check, unit, up, nested, kind, lines, reach):
    parts = prim("Mesh", "Skin", at=(0, 0.1, 0)), prim(kind, "Shape", *lines, at=(0, 0.3, 0), api="Collision")
    prop = [prim("Xform", "Prop", *parts, at=(4, 0, 1))] if nested else parts
    lid = prim("Mesh", "Lid", at=(4 * nested, 0.7 + reach, int(nested)))
    record = check("level.usda", usd(*prop, lid, unit=unit, up=up), geometry="colliders")
    if not TELLS_PRIMS:
        assert unchecked(record) == ["level.usda"]
        return
    assert (pairs_in(record), depths(record)) == ([("intersecting", "Lid", "Shape")], [0.1 * unit])


def test_drawn_disabled_instanced_and_endless_usd_colliders(check):
    crate = prim("Mesh", "Skin"), prim("Cube", "Shape", GUIDE, "double size = 2", api="Collision")
    copy = "instanceable = true\nreferences = </Crate>"
    text = usd(
        prim("Xform", "Crate", *crate).replace("def", "class", 1),
        *(prim("Xform", name, at=(x, 0, 0), meta=copy) for name, x in (("A", 0), ("B", 1.8))),
        prim("Mesh", "Ball", 'uniform token physics:approximation = "boundingSphere"', at=(9, 0, 0), api="Collision"),
        prim("Mesh", "Lid", at=(9, 0, 1.266)),
        prim("Mesh", "Fog", "bool physics:collisionEnabled = false", at=(9, 0, 0), api="Collision"),
        prim("Plane", "Ground", GUIDE, api="Collision"),
    )
    record = check("level.usda", text, geometry="colliders")
    if not TELLS_PRIMS:
        assert unchecked(record) == ["level.usda"]
        return
    assert (depths(record), unchecked(record)) == ([0.2, 0.1], ["Ground"])


def obj(*heads):
    """A cube under each head, each 0.3 m further along x."""
    lines = []
    for k, head in enumerate(heads):
        lines += [head, *(f"v {x + 0.3 * k} {y} {z}" for x, y, z in CORNERS)]
        lines += ["f " + " ".join(str(8 * k + i + 1) for i in quad) for quad in QUADS]
    return "\n".join(lines) + "\n"


def test_an_obj_is_split_by_its_groups_only_if_it_has_one_object(check):
    assert pairs_in(check("level.obj", obj("o Level\ng A", "g B"))) == [("intersecting", "A", "B")]
    assert pairs_in(check("level.obj", obj("o A\ng Wood", "o B\ng Iron"))) == [("intersecting", "A", "B")]


def test_names_that_lose_bytes_are_warned_of(check):
    (warning,) = check("level.obj", obj("o Tür", "o Wand").encode("latin-1"))["warnings"]
    assert warning.startswith('The name "T\\xfcr" is not UTF-8')
    long = "W" * 300
    record = check("level.gltf", gltf(node(long), node(f"{long}-colonly"), node("Crate", (5, 0, 0))))
    assert record["findings"] == [] and record["warnings"][0].startswith("2 names, such as")


EXPORTS = {
    "level.obj": lambda path: bpy.ops.wm.obj_export(filepath=path, export_object_groups=True),
    "level.fbx": lambda path: bpy.ops.export_scene.fbx(filepath=path),
    "level.glb": lambda path: bpy.ops.export_scene.gltf(filepath=path),
    "level.abc": lambda path: bpy.ops.wm.alembic_export(filepath=path, as_background_job=False),
    "level.usdc": lambda path: bpy.ops.wm.usd_export(filepath=path),
}


@pytest.mark.parametrize("name", [*EXPORTS][: None if TELLS_PRIMS else -1])
def test_marks_survive_blenders_exporters(check, tmp_path, name):
    marked = ["Wall", "Wall-colonly"], ["Wall.001", "UCX_Wall_00.001"], ["Rock_LOD0", "Rock_LOD1.001"]
    for x, names in enumerate(marked):
        for each in names:
            box(each, at=(5 * x, 0, 0)).data.name = "Cube"
    box("Gate", at=(0, 5, 0)), box("Gate-convcolonly", at=(0, 5, 0))
    placed("Light", collection("Lamp", box("Lamp"), box("Lamp-colonly"), box("UCX_Lamp_00")), (0, -5, 0))
    EXPORTS[name](str(tmp_path / name))
    record = check(name)
    assert (record["findings"], record["left_out"]) == ([], {"collision only": 5, "lower LOD": 1})
    record = check(name, geometry="colliders")
    assert (record["findings"], record["left_out"]) == ([], {"lower LOD": 1, "replaced by colliders": 4})
