# mypy: disable-error-code="valid-type"
"""Reports out, and settings in and out."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ....core.level.errors import CheckError
from ... import settings
from ...reports import export_report
from ...scene.conditions import with_conditions
from ...settings.properties import option
from ..results.view import view_of
from ..running import watch
from ..stubs import Context
from ..text.wording import tr
from .base import Operator, Outcome, ReviewOperator, current_review, take_up_settings
from .triaging import Storing

REPORTS = [
    ("html", "HTML", "One page with a map and pictures, for people without Blender"),
    ("csv", "CSV", "A table for spreadsheets"),
    ("json", "JSON", "Everything, for scripts"),
    ("junit", "JUnit XML", "For build servers"),
]
HIDDEN = {"HIDDEN", "SKIP_SAVE"}
# Without this, newer Blenders warn of a path that starts with "//". Older ones do not know it.
RELATIVE = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()


class FileChooser:
    filepath: option(StringProperty, "File Path", "The file to use", subtype="FILE_PATH", options=HIDDEN | RELATIVE)
    filter_glob: option(StringProperty, "Filter", "The files to list", options=HIDDEN)

    @property
    def suffix(self) -> str:
        return ".toml"

    def invoke(self, context: Any, event: bpy.types.Event) -> Outcome:
        self.filter_glob = f"*{self.suffix}"
        if not self.filepath:
            self.filepath = str(Path(bpy.data.filepath or "untitled").with_suffix(self.suffix))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class FileWriter(FileChooser):
    check_existing: option(BoolProperty, "Check Existing", "Warn before overwriting", default=True, options=HIDDEN)

    def check(self, context: Any) -> bool:
        """Blender calls this as the name is typed, so its warning of overwriting is about the true name."""
        typed = self.filepath
        if Path(typed).name and not typed.endswith(("/", "\\")):
            self.filepath = bpy.path.ensure_ext(typed, self.suffix)
        return bool(self.filepath != typed)

    def destination(self, context: Context) -> str:
        """The path to write. It always has the format's own suffix, so that no level is ever overwritten."""
        self.check(context)
        if not self.filepath.lower().endswith(self.suffix):
            raise CheckError(tr("Type a name for the file"))
        return bpy.path.abspath(self.filepath)


class COLLISION_CHECK_OT_export_report(FileWriter, ReviewOperator, bpy.types.Operator):
    """Save this result as the report that the command line writes"""

    bl_idname = "collision_check.export_report"
    bl_label = "Export Report"

    format: option(EnumProperty, "Format", "The kind of report", items=REPORTS, options={"HIDDEN"})

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return next(tr(purpose) for key, _, purpose in REPORTS if key == properties.format)

    @property
    def suffix(self) -> str:
        return ".xml" if self.format == "junit" else f".{self.format}"

    def run(self, context: Context) -> None:
        review, path = current_review(context), self.destination(context)
        watch.settle(review, live=view_of(context).live)
        result = with_conditions(review.result, review.subject.scene, review.subject.view_layer, review.options)
        if review.outdated:
            result = replace(result, warnings=[*result.warnings, "The scene has changed since this check."])
        export_report(self.format, path, result, Path(bpy.data.filepath).name or context.scene.name)
        self.report({"INFO"}, tr("Saved {path}", path=path))


class COLLISION_CHECK_OT_export_settings(FileWriter, Operator, bpy.types.Operator):
    """Save the settings and rules as TOML, for other levels and for the command line"""

    bl_idname = "collision_check.export_settings"
    bl_label = "Export Settings"

    def run(self, context: Context) -> None:
        path = self.destination(context)
        settings.export_toml(context.scene, path)
        self.report({"INFO"}, tr("Saved {path}", path=path))


class COLLISION_CHECK_OT_import_settings(FileChooser, Storing, bpy.types.Operator):
    """Take over the settings and rules of a TOML file"""

    bl_idname = "collision_check.import_settings"
    bl_label = "Import Settings"

    def run(self, context: Context) -> None:
        if not self.filepath:
            raise CheckError(tr("Type a name for the file"))
        settings.import_toml(context.scene, bpy.path.abspath(self.filepath))
        take_up_settings(context)
