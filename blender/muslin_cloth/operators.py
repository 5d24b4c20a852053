"""The buttons."""

import tempfile
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import ClassVar

import bpy
import numpy as np
from bpy.props import FloatProperty, StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from muslin import Error

from . import setup, stack
from .baking import Job
from .pattern import import_pattern
from .takeover import take_over

# In s: how often the window is served during a bake.
SLICE = 0.05


class Operator(bpy.types.Operator):
    bl_options: ClassVar[set[str]] = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("A bake is running" if Bake.running else "Leave Edit Mode first")
        return not Bake.running and context.mode in ("OBJECT", "POSE", "PAINT_WEIGHT")

    def succeed(self, context: bpy.types.Context, notes: Iterable[str]) -> set[str]:
        context.scene.muslin.notes = "\n".join(notes)
        for note in reversed(context.scene.muslin.notes.splitlines()):
            self.report({"INFO"}, note)
        return {"FINISHED"}

    def fail(self, context: bpy.types.Context, error: Exception) -> set[str]:
        context.scene.muslin.notes = str(error)
        self.report({"ERROR"}, str(error))
        return {"CANCELLED"}


class Bake(Operator):
    """Simulate all cloth over the scene's frames, and play the result on it. Esc keeps the frames so far"""

    bl_idname, bl_label = "muslin.bake", "Bake"
    running: ClassVar[Job | None] = None

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            with closing(Job(context)) as job:
                while not job.advance(SLICE):
                    pass
                return self.succeed(context, job.finish())
        except (Error, OSError) as error:
            return self.fail(context, error)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        try:
            Bake.running = Job(context)
        except (Error, OSError) as error:
            return self.fail(context, error)
        self._timer = context.window_manager.event_timer_add(SLICE, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        job = Bake.running
        assert job
        if event.type == "ESC" and event.value == "PRESS":
            job.stop()
            return {"RUNNING_MODAL"}
        if event.type != "TIMER":
            # An edit or a save must not meet the scene while it is being read.
            return {"RUNNING_MODAL" if job.is_reading else "PASS_THROUGH"}
        goes_on = False
        try:
            goes_on = not job.advance(SLICE if job.is_reading else 0)
            return {"PASS_THROUGH"} if goes_on else self.succeed(context, job.finish())
        except (Error, OSError) as error:
            return self.fail(context, error)
        finally:
            if not goes_on:
                self.cancel(context)
            show_progress(context)

    def cancel(self, context: bpy.types.Context) -> None:
        job, Bake.running = Bake.running, None
        context.window_manager.event_timer_remove(self._timer)
        if job:
            job.close()


def show_progress(context: bpy.types.Context) -> None:
    job = Bake.running
    if context.workspace:
        context.workspace.status_text_set(
            job and f"muslin: {job.activity}, {job.progress:.0%}. Esc keeps the frames so far"
        )
    for area in (area for window in context.window_manager.windows for area in window.screen.areas):
        if area.type == "PROPERTIES":
            area.tag_redraw()


class FreeBake(Operator):
    """Put the baked objects of this scene back as they were. Their caches are deleted when you next save"""

    bl_idname, bl_label = "muslin.free_bake", "Free Bake"

    def execute(self, context: bpy.types.Context) -> set[str]:
        for thing in context.scene.objects:
            if stack.is_baked(thing) and not thing.library:
                stack.free(thing)
        return self.succeed(context, [])


class TakeOver(Operator):
    """Set up the selected objects from their Cloth and Collision settings"""

    bl_idname, bl_label = "muslin.take_over", "Take Over Blender's Settings"

    def execute(self, context: bpy.types.Context) -> set[str]:
        things = {
            own for own in (context.object, *context.selected_objects) if own and own.type == "MESH" and not own.library
        }
        taken = [notes for own in sorted(things, key=lambda own: own.name) if (notes := take_over(own)) is not None]
        if not taken:
            return self.fail(context, Error("No selected object has a Cloth or a Collision modifier"))
        return self.succeed(context, [note for notes in taken for note in notes])


class ImportPattern(Operator, ImportHelper):
    """Import a GarmentCode sewing pattern as flat panels, with a loose edge for each stitch"""

    bl_idname, bl_label = "muslin.import_pattern", "Import Sewing Pattern"
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})
    spacing: FloatProperty(
        name="Spacing (mm)", default=15, min=1, soft_max=50, description="Between neighbouring vertices"
    )

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            thing = import_pattern(context, Path(bpy.path.abspath(self.filepath)), self.spacing / 1000)
        except Error as error:
            return self.fail(context, Error(str(error).removeprefix("cloth.0.sewing_pattern: ")))
        for other in context.selected_objects:
            other.select_set(False)
        thing.select_set(True)
        context.view_layer.objects.active = thing
        return self.succeed(context, [f"{thing.name}: place it around a body, and choose that as its wearer"])


class ExportScene(Operator, ExportHelper):
    """Write the set-up as a scene file for `muslin run`, with its meshes in a folder beside it"""

    bl_idname, bl_label = "muslin.export_scene", "Export muslin Scene"
    bl_options: ClassVar[set[str]] = set()
    filename_ext = ".toml"
    filter_glob: StringProperty(default="*.toml", options={"HIDDEN"})

    def execute(self, context: bpy.types.Context) -> set[str]:
        path = Path(bpy.path.abspath(self.filepath)).absolute()
        folder = path.with_name(f"{path.stem}_files")
        try:
            with tempfile.TemporaryDirectory(prefix=".exporting-", dir=path.parent) as scratch:
                own = setup.read_at_once(context, Path(scratch))
                # Laying a cloth out checks the whole scene.
                try:
                    own.scene(Path(scratch)).layout(0)
                except Error as error:
                    raise Error(own.explain(error)) from error
                folder.mkdir(exist_ok=True)
                for file in list(Path(scratch).iterdir()):
                    file.replace(folder / file.name)
            own.scene(folder).save(path)
        except (Error, OSError) as error:
            return self.fail(context, error)
        changes = not np.array_equal(own.weathers[1:], own.weathers[:-1]) and len(own.weathers) > 1
        notes = ["A scene file has only the gravity and the wind of the first frame"] * changes
        return self.succeed(context, [f"Wrote {path.name} and {folder.name}", *notes, *own.notes])
