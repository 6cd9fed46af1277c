"""Regenerate docs/images from the demo level. Needs Xvfb, and `$BLENDER` or a recent `blender` on the path."""

import sys
import tempfile
from pathlib import Path

from window.launcher import ROOT, Blender, NoWindowError

SCREEN = 1600, 900


def main() -> str | None:
    images = ROOT / "docs" / "images"
    images.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            blender = Blender(Path(scratch))
        except NoWindowError as error:
            return str(error)
        playback = blender.play(ROOT / "scripts" / "window" / "shots.py", images, screen=SCREEN)
    failures = [failure for failure in playback.failures.values() if failure]
    return "\n".join([playback.log, *failures]) if failures or playback.status or not playback.failures else None


if __name__ == "__main__":
    sys.exit(main())
