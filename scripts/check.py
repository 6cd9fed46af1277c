"""The command line, from a checkout.

blender --background level.blend --python scripts/check.py -- [options]
"""

import runpy
import sys
from pathlib import Path

BOOTSTRAP = Path(__file__).resolve().parent.parent / "addon" / "batch" / "bootstrap.py"

if __name__ == "__main__":
    cli = runpy.run_path(str(BOOTSTRAP))["import_from_here"]("collision_check", "addon.batch.cli")
    words = [] if "bpy" in sys.modules else sys.argv[1:]
    if "--" in sys.argv:
        words = sys.argv[sys.argv.index("--") + 1 :]
    cli.run_and_exit(words, "blender --background [FILE] --python scripts/check.py --")
