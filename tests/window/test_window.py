"""The installed extension in a real window. The steps themselves run inside Blender, from `scenario.py`."""

import re
from pathlib import Path

SCENARIO = Path(__file__).with_name("scenario.py")


def test_step(playback, step):
    assert step in playback.failures, f"Blender stopped before this step:\n{playback.log}"
    assert playback.failures[step] is None, playback.failures[step]


def test_the_log_has_no_complaint(playback):
    assert playback.status == 0, playback.log
    assert not re.search(r"Traceback|Error|Warning:.*\.py|rna_|RNA_|deprecated", playback.log), playback.log


def test_the_zip_is_valid(blender):
    assert blender.run("--command", "extension", "validate", str(blender.archive)).returncode == 0
