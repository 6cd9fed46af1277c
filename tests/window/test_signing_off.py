"""Mending and triage in a real window. The steps run inside Blender, from `signing_off.py`."""

from pathlib import Path

SCENARIO = Path(__file__).with_name("signing_off.py")


def test_step(playback, step):
    assert playback.failures.get(step, playback.log) is None, playback.failures.get(step, playback.log)
    assert "Traceback" not in playback.log
