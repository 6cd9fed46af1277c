"""Opening a level file of any supported kind as Blender's current file."""

import importlib
import math
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Container, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from ...core.level.bodies import Unchecked
from ...core.level.errors import CheckError
from ..scene.placements import active_scene
from . import gltf, names
from .formats import BLEND, EXTENSIONS, IMPORTERS, blend_version, require_readable
from .gltf_nodes import GltfNodes
from .losses import drop_nan_objects, skipped_parts
from .usd import reading_prims

# Each is passed to the importers that know it, which differ from one Blender to the next.
IMPORT_SETTINGS = {
    "disable_bone_shape": True,  # glTF would add a sphere to draw bones with.
    "import_scene_as_collection": False,  # Each scene of a glTF becomes one that --scene can choose.
    "import_pack_images": False,
    "use_image_search": False,
    "import_materials": False,
    "import_proxy": False,  # A USD proxy lies where the real mesh does.
    "import_textures_mode": "IMPORT_NONE",
    "as_background_job": False,
}
IMPORT_ADDONS = {"import_scene.gltf": "io_scene_gltf2", "import_scene.fbx": "io_scene_fbx"}
# These formats hold nothing but geometry, and their importers take any junk for an empty file.
BARE_GEOMETRY = ".obj", ".stl", ".ply"
# Keys are float32, so one on a whole frame may come back slightly off it.
KEY_ROUNDING = 1e-3
USD_HEADER_BYTES = 100_000
USD_DEFAULT_UNIT = 0.01

# Imports a file, with any further settings, and returns what was lost.
Importer = Callable[..., list[Unchecked]]


class Remarks(NamedTuple):
    warnings: Sequence[str] = ()
    unchecked: Sequence[Unchecked] = ()


def open_level(path: Path, *, run_scripts: bool) -> Remarks:
    require_readable(path)
    extension = path.suffix.lower()
    if extension == BLEND:
        _open_blend(path, run_scripts)
        skipped = not run_scripts and has_startup_scripts()
        return Remarks(version_warnings() + ["Its scripts were not run; --run-scripts runs them."] * skipped)
    if extension in IMPORTERS:
        return _import(path, extension)
    raise CheckError(f"not a kind of file that can be checked ({' '.join(EXTENSIONS)})")


def open_empty() -> None:
    # Unlike `read_factory_settings`, this keeps the add-ons.
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def has_startup_scripts() -> bool:
    return any(text.use_module for text in bpy.data.texts)


def version_warnings() -> list[str]:
    saved, own = tuple(bpy.data.version)[:2], tuple(bpy.app.version_file)[:2]
    if saved <= own:
        return []
    return [f"Saved by Blender {_dotted(saved)} and checked in {_dotted(own)}, which may not show all of it."]


def _open_blend(path: Path, run_scripts: bool) -> None:
    before = active_scene().session_uid
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=run_scripts)
    except RuntimeError as error:
        # Blender also raises for what it has mended in a file that did open.
        if active_scene().session_uid != before:
            return
        version = blend_version(path)
        if version and version > tuple(bpy.app.version_file)[:2]:
            cause = f"saved by Blender {_dotted(version)}, which is too new for {bpy.app.version_string}"
        else:
            cause = f"not a .blend file, or a damaged one: {_one_line(error, path)}"
        raise CheckError(cause) from error


def _import(path: Path, extension: str) -> Remarks:
    open_empty()
    importer = IMPORTERS[extension]
    operator = _importer(importer)
    known = operator.get_rna_type().properties
    settings: dict[str, object] = {name: value for name, value in IMPORT_SETTINGS.items() if name in known}

    def run(source: Path, **more: object) -> list[Unchecked]:
        try:
            with skipped_parts(path) as skipped:
                outcome = operator(filepath=str(source), **settings, **more)
        except RuntimeError as error:
            raise CheckError(f"cannot be imported: {_one_line(error, path)}") from error
        if "FINISHED" not in outcome:
            raise CheckError("cannot be imported: it is damaged, or not what its extension says")
        if extension in BARE_GEOMETRY and not any(mesh.polygons for mesh in bpy.data.meshes):
            raise CheckError("cannot be imported: it is damaged, or holds no faces")
        return skipped + drop_nan_objects(path)

    warnings, unchecked = _READERS.get(importer, lambda path, run: Remarks((), run(path)))(path, run)
    if not bpy.data.cache_files:  # The importers that read animation from the file set the range themselves.
        fit_range_to_keys(active_scene())
    return Remarks([*warnings, *_mend_old_importers(path, importer, known)], unchecked)


def _read_gltf(path: Path, run: Importer) -> Remarks:
    with tempfile.TemporaryDirectory() as folder:
        try:
            nodes = GltfNodes(path)
            source = nodes.importable(Path(folder))
        except gltf.MALFORMED:
            unchecked = run(path)  # Most likely it fails, and says why.
            return Remarks((), [*unchecked, Unchecked(path.name, "what it says of its nodes cannot be read")])
        unchecked = run(source)
    if source != path:
        nodes.declare()
    return Remarks(names.name_warnings(name.encode(errors="surrogatepass") for name in nodes.names), unchecked)


def _read_obj(path: Path, run: Importer) -> Remarks:
    headings, by_groups = names.obj_headings(path)
    unchecked = run(path, use_split_groups=by_groups)
    names.declare_obj_names()
    return Remarks(names.name_warnings(headings), unchecked)


def _read_fbx(path: Path, run: Importer) -> Remarks:
    unchecked = run(path)
    return Remarks(names.fbx_name_warnings(), unchecked)


def _read_usd(path: Path, run: Importer) -> Remarks:
    with reading_prims(source := _importable(path)):
        return Remarks((), run(source))


def _read_alembic(path: Path, run: Importer) -> Remarks:
    unchecked = run(path)
    names.declare_alembic_names()
    return Remarks((), unchecked)


# Each runs its importer, and adds what that leaves out.
_READERS: dict[str, Callable[[Path, Importer], Remarks]] = {
    "import_scene.gltf": _read_gltf,
    "import_scene.fbx": _read_fbx,
    "wm.obj_import": _read_obj,
    "wm.usd_import": _read_usd,
    "wm.alembic_import": _read_alembic,
}


def _importable(path: Path) -> Path:
    """The path to import. USD opens a package only under a lower-case extension, so one may be copied."""
    if path.suffix.lower() != ".usdz" or path.suffix.islower():
        return path
    # The copy must outlive the import, since animation is read from it. Blender deletes this folder.
    return shutil.copyfile(path, Path(tempfile.mkdtemp(dir=bpy.app.tempdir), f"{path.stem}.usdz"))


def _mend_old_importers(path: Path, importer: str, known: Container[str]) -> list[str]:
    """Make up for what the importers of older Blenders cannot do, or warn of it."""
    if importer == "wm.usd_import" and "apply_unit_conversion_scale" not in known:
        return _apply_usd_unit(path)
    merges_scenes = importer == "import_scene.gltf" and "import_scene_as_collection" not in known
    if merges_scenes and (count := gltf.scene_count(path)) > 1:
        return [f"This Blender puts the file's {count} scenes into one, so they were checked against each other."]
    return []


def _importer(name: str) -> Any:
    group, _, member = name.partition(".")
    operator = getattr(getattr(bpy.ops, group), member)
    if member not in dir(getattr(bpy.ops, group)) and name in IMPORT_ADDONS:
        importlib.import_module("addon_utils").enable(IMPORT_ADDONS[name])
    try:
        operator.get_rna_type()
    except KeyError:
        raise CheckError("this build of Blender has no importer for it") from None
    return operator


def _apply_usd_unit(path: Path) -> list[str]:
    """Scale the scene by the file's unit, which the importers before Blender 4.4 ignore."""
    with path.open("rb") as file:
        header = file.read(USD_HEADER_BYTES)
    if not header.startswith(b"#usda"):
        return ["This Blender cannot read the unit of a binary USD file, so a unit is taken as a metre."]
    unit = re.search(rb"metersPerUnit\s*=\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)", header)
    active_scene().unit_settings.scale_length = float(unit[1]) if unit else USD_DEFAULT_UNIT
    return []


def fit_range_to_keys(scene: bpy.types.Scene) -> None:
    frames = list(_clip_ends()) or [scene.frame_current]
    first, last = math.floor(min(frames) + KEY_ROUNDING), math.ceil(max(frames) - KEY_ROUNDING)
    scene.frame_start, scene.frame_end = first, last
    if first < 0:  # Only the preview range may be negative.
        scene.use_preview_range = True
        scene.frame_preview_start, scene.frame_preview_end = first, last


def _clip_ends() -> Iterator[float]:
    for block in (*bpy.data.objects, *bpy.data.shape_keys):
        if animation := block.animation_data:
            if animation.action:
                yield from animation.action.frame_range
            for strip in (strip for track in animation.nla_tracks if not track.mute for strip in track.strips):
                yield from (strip.frame_start, strip.frame_end)


def _one_line(error: RuntimeError, path: Path) -> str:
    """Blender's message on one line, without the traceback that importers put in it or the path."""
    lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith(("Location:", " "))]
    line = lines[-1] if any("Traceback" in line for line in lines) else next(iter(lines), "no cause given")
    line = line.replace(str(path), path.name).replace(f"{path.parent}{os.sep}", "")
    return re.sub(r"^(Error: )+", "", line).strip()


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
