"""Runs inside Blender: a pair of hands and eyes. Whatever takes time is a generator, for `yield from`."""

import importlib
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d

from .pixels import Pixels, read_screen, write_png

Pause: TypeAlias = Iterator[None]

context: Any = bpy.context  # The stubs let each of its members be None.

EXTENSION = "bl_ext.user_default.collision_check"
PATIENCE = 60  # Seconds.
# An event is handled, the add-on's timer answers, and the window is drawn, each on a later turn of Blender's loop.
TURNS_TO_SETTLE = 4


def module(name: str) -> Any:
    """A module of the installed extension."""
    return importlib.import_module(f"{EXTENSION}.{name}")


class User:
    def __init__(self, screen: Path, output: Path) -> None:
        self.output = output
        self._screen = screen
        self._mouse = 0, 0

    @property
    def window(self) -> Any:
        return context.window_manager.windows[0]

    @property
    def scene(self) -> Any:
        return self.window.scene

    @property
    def view(self) -> Any:
        """The add-on's own view settings."""
        return module("addon.ui.results.view").view_of(context)

    @property
    def review(self) -> Any:
        return module("addon.ui.results.review").reviews.get(self.scene.session_uid)

    @property
    def job(self) -> Any:
        return module("addon.ui.running.jobs").Job.running

    @property
    def space(self) -> Any:
        return self.area().spaces.active

    def area(self, kind: str = "VIEW_3D") -> Any:
        return max((area for area in self.window.screen.areas if area.type == kind), key=lambda area: area.width)

    def region(self, kind: str = "WINDOW", area: Any = None) -> Any:
        return next(region for region in (area or self.area()).regions if region.type == kind)

    def in_viewport(self) -> Any:
        return context.temp_override(window=self.window, area=self.area(), region=self.region())

    def call(self, operator: str, *how: Any, **properties: Any) -> Pause:
        group, name = operator.split(".")
        with self.in_viewport():
            getattr(getattr(bpy.ops, group), name)(*how, **properties)
        yield from self.settle()

    def wait(self, condition: Callable[[], object]) -> Pause:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError("What was waited for did not happen")
            yield

    def settle(self) -> Pause:
        """Until the add-on has caught up, unless it is running a check, and the window shows it."""
        for _ in range(TURNS_TO_SETTLE):
            yield
        if EXTENSION in context.preferences.addons and not self.job:
            work = module("addon.ui.running.watch").work
            yield from self.wait(lambda: not bpy.app.timers.is_registered(work))
        yield
        yield

    def finish_check(self) -> Pause:
        yield from self.wait(lambda: not self.job)
        yield from self.settle()

    def open_sidebar(self) -> Pause:
        self.space.show_region_ui = True
        yield from self.settle()
        self.region("UI").active_panel_category = "Collision"
        self.area().tag_redraw()
        yield from self.settle()

    def move(self, x: float, y: float) -> Pause:
        self._mouse = round(x), round(y)
        self.window.event_simulate("MOUSEMOVE", "NOTHING", x=self._mouse[0], y=self._mouse[1])
        yield
        yield

    def drag(self, right: float, up: float) -> Pause:
        yield from self.move(self._mouse[0] + right, self._mouse[1] + up)
        yield from self.settle()

    def press(self, key: str, text: str = "", **modifiers: bool) -> Pause:
        x, y = self._mouse
        self.window.event_simulate(key, "PRESS", x=x, y=y, **({"unicode": text} if text else {}), **modifiers)
        yield
        self.window.event_simulate(key, "RELEASE", x=x, y=y, **modifiers)
        yield from self.settle()

    def click(self, x: float, y: float) -> Pause:
        yield from self.move(x + 1, y)
        yield from self.move(x, y)
        yield from self.press("LEFTMOUSE")

    def click_sidebar(self, across: float, down: float) -> Pause:
        """At a share of the sidebar's width, so many pixels below its top."""
        sidebar = self.region("UI")
        yield from self.click(sidebar.x + sidebar.width * across, sidebar.y + sidebar.height - down)

    def point_at_viewport(self) -> Pause:
        region = self.region()
        yield from self.move(region.x + region.width / 4, region.y + region.height / 2)

    def on_screen(self, point: Sequence[float]) -> tuple[float, float]:
        """Where a point of the scene is in the viewport."""
        place = location_3d_to_region_2d(self.region(), self.space.region_3d, point)
        assert place is not None, "It is behind the eye"
        return place[0], place[1]

    def look(self, part: Any = None) -> Pixels:
        """The whole screen, or an area or a region."""
        pixels = read_screen(self._screen)
        return pixels if part is None else pixels[part.y : part.y + part.height, part.x : part.x + part.width]

    def look_at_viewport(self) -> Pixels:
        """Without what the sidebar and the headers cover."""
        region, sidebar = self.region(), self.region("UI")
        return self.look(region)[: sidebar.height, : sidebar.x - region.x]

    def photograph(self, name: str, pixels: Pixels | None = None) -> None:
        write_png(self.output / f"{name}.png", self.look() if pixels is None else pixels)
