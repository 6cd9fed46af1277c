"""The kinds of file that can be checked."""

BLEND = ".blend"

# Blender's operator for each extension.
IMPORTERS = {
    ".glb": "import_scene.gltf",
    ".gltf": "import_scene.gltf",
    ".fbx": "import_scene.fbx",
    ".obj": "wm.obj_import",
    ".stl": "wm.stl_import",
    ".ply": "wm.ply_import",
    ".usd": "wm.usd_import",
    ".usda": "wm.usd_import",
    ".usdc": "wm.usd_import",
    ".usdz": "wm.usd_import",
    ".abc": "wm.alembic_import",
}

EXTENSIONS = (BLEND, *IMPORTERS)

# A file that is merely cut short aborts Blender, so even one alone is opened in a worker.
FRAGILE = (".abc",)
