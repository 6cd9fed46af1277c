import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def imports(path):
    """The top-level packages that a module imports, with `addon` and `core` for the project's own."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
            module = node.module.split(".") if node.module else []
            yield from ([*package, *module, alias.name][0] for alias in node.names)


def imported_by(folder):
    return {name for path in (ROOT / folder).rglob("*.py") for name in imports(path)}


def test_the_core_imports_only_numpy_and_the_standard_library():
    assert imported_by("core") - sys.stdlib_module_names == {"core", "numpy"}


@pytest.mark.parametrize("folder", ["addon", "core"])
def test_the_extension_uses_no_threads_and_no_absolute_import_of_itself(folder):
    assert not imported_by(folder) & {"threading", "collision_check"}


def test_using_the_core_loads_nothing_of_blender():
    program = (
        "import sys, collision_check.core.level.check; print([n for n in sys.modules if 'bpy' in n or 'addon' in n])"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120, check=True)
    assert done.stdout.strip() == "[]"


def test_the_package_and_the_extension_have_one_version():
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))
    assert manifest["version"] == PROJECT["project"]["version"]
