"""The layers of docs/architecture.md. Every import counts, also one in a function or behind `TYPE_CHECKING`."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import collision_check

ROOT = Path(collision_check.__file__).resolve().parent

# For each package, its members from the bottom up. Each imports only those before it.
LAYERS = {
    "": "core addon",
    "core": "tasks base shapes convex bvh mesh decomposition dispatch ccd queries world walk level triage",
    "addon": "teardown units settings scene importing demo reports batch api ui registration",
    "addon.ui": "stubs screen text keymap preferences geometry results drawing running layout actions operators panels "
    "registration",
}
BLENDER = {"bpy", "bpy_extras", "bmesh", "mathutils", "gpu", "gpu_extras", "blf", "addon_utils"}

FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for folder in ("core", "addon")
    for path in (ROOT / folder).rglob("*.py")
}


def imported(path):
    """The full name of each module that a file imports. The project's own begin with "core" or "addon"."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.removeprefix("collision_check.") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
            base = ".".join(filter(None, (*package, node.module))).removeprefix("collision_check.")
            for alias in node.names:
                member = f"{base}.{alias.name}".lstrip(".")
                yield member if member in FILES else base


IMPORTS = {module: set(imported(path)) for module, path in FILES.items()}


def member_of(package, module):
    """The file or folder directly in the package that holds the module, or None."""
    prefix = f"{package}." if package else ""
    return module.removeprefix(prefix).split(".")[0] if module in FILES and module.startswith(prefix) else None


def imports_within(package):
    """(importer's member, imported member, importer, imported) for each import between two members of a package."""
    edges = ((member_of(package, a), member_of(package, b), a, b) for a in IMPORTS for b in IMPORTS[a])
    return [edge for edge in edges if edge[0] and edge[1] and edge[0] != edge[1]]


@pytest.mark.parametrize("package", LAYERS)
def test_a_layer_imports_only_those_below_it(package):
    order = LAYERS[package].split()
    assert {member_of(package, module) for module in FILES} - {None} == set(order), "Give each member its place."
    edges = imports_within(package)
    assert edges
    assert [f"{a} imports {b}" for own, other, a, b in edges if order.index(own) < order.index(other)] == []


def test_no_modules_import_each_other():
    TopologicalSorter(IMPORTS).prepare()  # Its error lists the cycle.


@pytest.mark.parametrize("package", ["core", "addon.reports"])
def test_blender_is_not_needed_by(package):
    reached, pending = set(), [module for module in FILES if member_of(package, module) or module == package]
    assert pending
    while pending:
        new = IMPORTS.get(pending.pop(), set()) - reached
        reached |= new
        pending += new
    assert not {module.split(".")[0] for module in reached} & BLENDER
