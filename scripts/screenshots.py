"""Regenerate docs/images from the demo level.

Needs the `test` extra, Xvfb, `$BLENDER` or a recent `blender` on the path, and `$CHROMIUM` or a `chromium` on the path.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright  # type: ignore[import-not-found, unused-ignore]

from window.launcher import ROOT, Blender, NoWindowError

SCREEN = 1600, 900
PAGE = 1440, 900


def photograph_report(chromium: str, report: Path) -> None:
    """With its first group open. The picture goes beside the report."""
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        page = browser.new_page(viewport={"width": PAGE[0], "height": PAGE[1]})
        page.goto(report.as_uri())
        page.click(".group summary")
        page.mouse.move(0, 0)
        page.screenshot(path=report.with_suffix(".png"))


def main() -> str | None:
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        return "There is no chromium: set CHROMIUM to its executable"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        try:
            blender = Blender(folder)
        except NoWindowError as error:
            return str(error)
        playback = blender.play(ROOT / "scripts" / "window" / "shots.py", folder, screen=SCREEN)
        failures = [failure for failure in playback.failures.values() if failure]
        if failures or playback.status or not playback.failures:
            return "\n".join([playback.log, *failures])
        photograph_report(chromium, folder / "report.html")
        for picture in folder.glob("*.png"):
            shutil.copy(picture, ROOT / "docs" / "images")
    return None


if __name__ == "__main__":
    sys.exit(main())
