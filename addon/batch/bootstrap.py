"""Run as a script by Python or by Blender: starts a worker from this very copy of the package, under a given name."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType


def import_from_here(package: str, module: str) -> ModuleType:
    """Import one of the package's modules, whatever the package's folder is called."""
    spec = importlib.util.spec_from_file_location(package, Path(__file__).resolve().parents[2] / "__init__.py")
    assert spec and spec.loader
    sys.modules[package] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[package])
    return importlib.import_module(f"{package}.{module}")


if __name__ == "__main__":
    name, folder = sys.argv[-2:]
    import_from_here(name, "addon.batch.worker").serve(Path(folder))
