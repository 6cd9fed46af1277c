"""Each kind of file is opened, or is one clear error."""

import contextlib
import gzip
import json
import struct
from math import nan

import bpy
import pytest

from collision_check.addon.batch.checking import run_job
from collision_check.addon.batch.jobs import Job, Source
from collision_check.addon.importing.formats import FRAGILE
from scenes.kit import about, animate, box, collection
from support.checking import command, files_in, pairs_in, save

pytestmark = pytest.mark.usefixtures("scene")

EXPORTERS = {
    ".blend": lambda path: bpy.ops.wm.save_as_mainfile(filepath=path, copy=True),
    ".glb": lambda path: bpy.ops.export_scene.gltf(filepath=path),
    ".gltf": lambda path: bpy.ops.export_scene.gltf(filepath=path, export_format="GLTF_SEPARATE"),
    ".fbx": lambda path: bpy.ops.export_scene.fbx(filepath=path),
    ".obj": lambda path: bpy.ops.wm.obj_export(filepath=path),
    ".usda": lambda path: bpy.ops.wm.usd_export(filepath=path, export_animation=True),
    ".usdc": lambda path: bpy.ops.wm.usd_export(filepath=path, export_animation=True),
    ".usdz": lambda path: bpy.ops.wm.usd_export(filepath=path),
    ".abc": lambda path: bpy.ops.wm.alembic_export(filepath=path, as_background_job=False),
    ".stl": lambda path: bpy.ops.wm.stl_export(filepath=path),
    ".ply": lambda path: bpy.ops.wm.ply_export(filepath=path),
}
ONE_MESH = {".stl", ".ply"}


def check(path, **settings):
    return run_job(Job(name=path.name, source=path, **settings)).record


def exported(folder, extension):
    path = folder / f"level{extension}"
    with contextlib.chdir(folder):  # The USDZ exporter changes the working folder.
        EXPORTERS[extension](str(path))
    return path


@pytest.fixture
def sunk():
    box("Floor", (20, 20, 0.5), (0, 0, -0.25)), box("Crate", at=(0, 0, 0.45)), box("Resting", at=(3, 0, 0.5))


@pytest.mark.parametrize("extension", EXPORTERS)
def test_every_format_under_an_awkward_name(sunk, tmp_path, extension):
    path = exported(tmp_path, extension).rename(tmp_path / f"港 [1] é{extension.upper()}")
    path.chmod(0o444)
    before = path.read_bytes(), sorted(tmp_path.iterdir())
    record = check(path)
    assert record["error"] is None
    if extension in ONE_MESH:
        assert record["not_compared"]["option"] == "--within all" and len(record["warnings"]) == 1
    else:
        assert pairs_in(record) == [("intersecting", "Crate", "Floor")]
        assert record["findings"][0]["depth"] == pytest.approx(0.05, abs=2e-4)
        assert len(record["warnings"]) == (extension in (".usdc", ".usdz") and bpy.app.version < (4, 4))
    assert (path.read_bytes(), sorted(tmp_path.iterdir())) == before


@pytest.mark.parametrize("extension", [".glb", ".fbx", ".usda", ".abc"])
def test_an_imported_file_is_swept_over_its_own_range(scene, tmp_path, extension):
    scene.frame_start, scene.frame_end = 300, 310
    box("Wall", (0.1, 4, 4))
    animate(box("Bullet", (0.1, 0.1, 0.1)), "location", {300: (-44.3, 0, 0), 310: (55.7, 0, 0)})
    record = check(exported(tmp_path, extension), changes={"sweep": True})
    assert pairs_in(record) == [("tunneling", "Bullet", "Wall")]
    first, last = record["checked"]["frames"]
    low, high = about(first + 4.42, 0.01)
    assert last - first == 10 and low < record["findings"][0]["start"] < high


def test_the_groups_of_an_obj_are_objects(sunk, tmp_path):
    path = exported(tmp_path, ".obj")
    path.write_text(path.read_text().replace("\no ", "\ng "))
    assert pairs_in(check(path)) == [("intersecting", "Crate", "Floor")]


def test_a_usd_file_in_other_units(sunk, tmp_path):
    path = tmp_path / "level.usda"
    bpy.ops.wm.usd_export(filepath=str(path), root_prim_path="")
    path.write_text(path.read_text().replace("metersPerUnit = 1", "metersPerUnit = 0.1"))
    assert check(path)["findings"][0]["depth"] == pytest.approx(0.005, abs=1e-5)


@pytest.mark.parametrize("extension", [extension for extension in EXPORTERS if extension not in FRAGILE])
@pytest.mark.parametrize("damage", ["empty", "junk", "cut short"])
def test_a_damaged_file_is_one_line(sunk, tmp_path, extension, damage):
    path = exported(tmp_path, extension)
    whole = path.read_bytes()
    cut = whole[: whole.rindex(b"\nv ") + 9] if extension == ".obj" else whole[: len(whole) // 2]
    path.write_bytes({"empty": b"", "junk": b"not a level\n" * 20, "cut short": cut}[damage])
    error = check(path)["error"]
    assert error and "\n" not in error and "Traceback" not in error and "internal" not in error


def test_a_file_that_aborts_its_importer_is_an_error_even_alone(sunk, tmp_path):
    path = exported(tmp_path, ".abc")
    path.write_bytes(path.read_bytes()[:500])
    done = command(path, "--json", "-")
    assert done.returncode == 2 and files_in(done.stdout)[0]["error"]


def test_text_formats_may_lack_their_last_line_end_but_no_more(sunk, tmp_path):
    obj, stl = exported(tmp_path, ".obj"), tmp_path / "text.stl"
    bpy.ops.wm.stl_export(filepath=str(stl), ascii_format=True)
    for path, end in (obj, b"/"), (stl, b"endloop"):
        path.write_bytes(path.read_bytes().rstrip())
        assert check(path)["error"] is None
        path.write_bytes(path.read_bytes()[: path.read_bytes().rindex(end)])
        assert check(path)["error"] == "the file is cut short"


def test_a_gltf_without_its_buffer(sunk, tmp_path):
    path = exported(tmp_path, ".gltf")
    path.with_suffix(".bin").unlink()
    assert "level.bin" in check(path)["error"]


def test_a_usd_file_without_the_layers_that_it_refers_to(tmp_path):
    (tmp_path / "props.usda").write_text("#usda 1.0\n")
    (path := tmp_path / "level.usda").write_text("""#usda 1.0
        (subLayers = [@./base.usda@])
        def Xform "Crane" (references = @./crane.usda@) {}
        def Xform "Ship" (payload = @./ship.usda@) {}
        def Xform "Lamp" (references = @./props.usda@</Lantern>) {}
        def Cube "Dock" {}
    """)
    assert {entry["object"]: entry["reason"] for entry in check(path)["unchecked"]} == {
        "level.usda": "its USD layer base.usda is missing or damaged",
        "Crane": "its USD layer crane.usda is missing or damaged",
        "Ship": "its USD layer ship.usda is missing or damaged",
        "Lamp": "its USD layer props.usda does not hold /Lantern",
    }


@pytest.mark.parametrize(
    ("lines", "unchecked"),
    [
        ("o Bad\nv nan 0 -1\nv 1 1 1\nv 0 -1.#IND 1\nf -1 -2 -3\no Last\nv 9 9 9\n", "Bad"),
        ("o Bad\nv 0 0 -1\nv 1 1 1\nv 0 1e0 -Inf\nf -1 -2 -3\n", "Bad"),
        ("o Bad\nf 900 901 902\n", "level.obj"),
    ],
)
def test_what_the_obj_importer_would_make_up_or_skip_is_unchecked(sunk, tmp_path, lines, unchecked):
    path = exported(tmp_path, ".obj")
    path.write_text(path.read_text() + lines)
    record = check(path)
    assert [entry["object"] for entry in record["unchecked"]] == [unchecked]
    assert pairs_in(record) == [("intersecting", "Crate", "Floor")]


@pytest.mark.parametrize("extension", [".glb", ".gltf", ".fbx", ".obj"])
def test_a_nan_mesh_is_unchecked_though_its_importer_mends_it(sunk, tmp_path, extension):
    marker = 0.123456
    broken = box("Broken", at=(-3, 0, 0))
    broken.data.name = "Geometry"
    # The glTF exporter would mend the mesh, so its file is broken afterwards.
    broken.data.vertices[0].co.x = marker if "gl" in extension else nan
    path = exported(tmp_path, extension)
    data = path.with_suffix(".bin") if extension == ".gltf" else path
    data.write_bytes(data.read_bytes().replace(struct.pack("<f", marker), struct.pack("<f", nan)))
    record = check(path)
    assert [entry["object"] for entry in record["unchecked"]] == ["Broken"]
    assert pairs_in(record) == [("intersecting", "Crate", "Floor")]


@pytest.mark.parametrize("default", [{"scene": 0}, {}])
def test_a_gltf_with_several_scenes(sunk, tmp_path, default):
    path = exported(tmp_path, ".gltf")
    gltf = json.loads(path.read_text())
    nodes = {node["name"]: number for number, node in enumerate(gltf["nodes"])}
    gltf["nodes"].append(gltf["nodes"][nodes["Floor"]] | {"name": "Deck"})
    gltf["scenes"] = [
        {"name": "Dock", "nodes": [nodes["Floor"], nodes["Resting"]]},
        {"name": "Ship", "nodes": [nodes["Crate"], len(nodes)]},
    ]
    del gltf["scene"]
    path.write_text(json.dumps(gltf | default))
    record = check(path)
    if bpy.app.version < (4, 5):
        assert "2 scenes into one" in record["warnings"][0]
        return
    assert (record["checked"]["objects"], record["findings"]) == (2, []) and '"Ship"' in record["warnings"][0]
    assert pairs_in(check(path, scene="Ship")) == [("intersecting", "Crate", "Deck")]


def test_what_is_no_level_says_why(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "pointer.glb").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "not a kind of file" in check(tmp_path / "notes.txt")["error"]
    assert "Git LFS" in check(tmp_path / "pointer.glb")["error"]
    assert "cannot be read" in check(tmp_path / "absent.blend")["error"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_that_is_too_new_names_its_version(tmp_path, pack):
    path = tmp_path / "future.blend"
    path.write_bytes(pack(b"BLENDER17-09v0903" + bytes(200)))
    assert "Blender 9.3" in check(path)["error"]


def test_a_newer_file_that_opens_is_checked_with_a_warning(sunk, tmp_path):
    path = tmp_path / "newer.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=False)
    own = b"%d%02d" % tuple(bpy.app.version_file[:2])
    path.write_bytes(path.read_bytes().replace(own, b"903", 1))
    record = check(path)
    assert pairs_in(record) == [("intersecting", "Crate", "Floor")]
    assert "Blender 9.3" in record["warnings"][0]


def test_a_damaged_file_is_not_taken_for_the_one_before(sunk, tmp_path):
    path = save(tmp_path / "level.blend")
    assert check(path)["error"] is None
    path.write_bytes(b"junk")
    assert check(path)["error"]


def test_an_empty_scene_says_so(tmp_path):
    record = check(save(tmp_path / "empty.blend"))
    assert (record["error"], record["findings"]) == (None, [])
    assert "Nothing to compare" in record["warnings"][0]


def test_several_scenes(scene, tmp_path):
    box("A"), box("B", at=(5, 0, 0))
    bpy.data.scenes.new("Nothing")
    cellar = bpy.data.scenes.new("Cellar")
    collection("Cellar", box("C"), box("D", at=(0.5, 0, 0)), inside=cellar.collection)
    path = save(tmp_path / "level.blend")
    record = check(path)
    assert record["findings"] == []
    assert record["warnings"] == ['Only scene "Scene" was checked, not "Cellar". Choose with --scene.']
    record = check(path, scene="Cellar")
    assert (pairs_in(record), record["warnings"]) == ([("intersecting", "C", "D")], [])
    assert 'did you mean "Cellar"' in check(path, scene="cellar")["error"]


def test_several_view_layers(scene, view_layer, tmp_path):
    box("A"), box("Far", at=(5, 0, 0))
    collection("Night", box("B", at=(0.5, 0, 0)), inside=scene.collection)
    scene.view_layers.new("All")
    view_layer.layer_collection.children["Night"].exclude = True
    path = save(tmp_path / "level.blend")
    record = check(path)
    assert record["findings"] == [] and '"All"' in record["warnings"][0]
    assert pairs_in(check(path, view_layer="All")) == [("intersecting", "A", "B")]


def test_scripts_run_only_when_asked(tmp_path):
    witness = tmp_path / "ran"
    script = bpy.data.texts.new("startup.py")
    script.write(f"open({str(witness)!r}, 'w').close()")
    script.use_module = True
    path = save(tmp_path / "level.blend")
    for run_scripts in False, True, False:
        assert ("--run-scripts" in check(path, run_scripts=run_scripts)["warnings"][0]) != run_scripts
        assert witness.exists() == run_scripts
        witness.unlink(missing_ok=True)


def test_the_demo_has_its_four_faults_and_no_others():
    record = run_job(Job(name="demo", source=Source.DEMO, changes={"sweep": True})).record
    found = {(kind, a.partition(".")[0], b.partition(".")[0]) for kind, a, b in pairs_in(record)}
    assert found == {
        ("collision", "Bench", "Door"),
        ("duplicate", "Doubled Tile", "Tile"),
        ("intersecting", "Sunk Crate", "Tile"),
        ("tunneling", "Bullet", "Target"),
    }
    assert record["unchecked"] == record["warnings"] == []
