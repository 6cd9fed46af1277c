"""Run ruff on all code, and mypy --strict on the source."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def run(*words: str, folder: Path = ROOT) -> int:
    return subprocess.run([sys.executable, "-m", *words], cwd=folder, check=False).returncode


def check_types() -> int:
    # mypy refuses a package whose folder is not a Python name, as a checkout's seldom is.
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(scratch, "collision_check")
        for name in "addon", "core":
            shutil.copytree(ROOT / name, package / name)
        shutil.copy(ROOT / "__init__.py", package)
        shutil.copytree(ROOT / "scripts", Path(scratch, "scripts"))
        settings = "--config-file", str(ROOT / "pyproject.toml")
        return run("mypy", "--strict", *settings, "collision_check", "scripts", folder=Path(scratch))


if __name__ == "__main__":
    sys.exit(max(run("ruff", "check", "."), run("ruff", "format", "--check", "."), check_types()))
