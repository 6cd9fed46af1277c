"""Plays a scenario once in a real window, and makes a test of each of its steps."""

import ast

import pytest

from window.launcher import Blender, NoWindowError


def pytest_generate_tests(metafunc):
    if "step" in metafunc.fixturenames:
        source = ast.parse(metafunc.module.SCENARIO.read_text(encoding="utf-8"))
        names = [node.name for node in source.body if isinstance(node, ast.FunctionDef)]
        metafunc.parametrize("step", [name for name in names if name.startswith("step_")])


@pytest.fixture(scope="session")
def blender(tmp_path_factory):
    """An executable with the built zip installed in a profile of its own."""
    try:
        return Blender(tmp_path_factory.mktemp("blender"))
    except NoWindowError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def playback(blender, request, tmp_path_factory):
    return blender.play(request.module.SCENARIO, tmp_path_factory.mktemp("window"))
