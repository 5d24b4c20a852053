"""The panel in the Physics tab, and the entries in the File menu."""

import textwrap

import bpy
import numpy as np

from . import stack, world
from .operators import Bake, ExportScene, FreeBake, ImportPattern, TakeOver

# In pixels at an interface scale of 1.
LETTER_WIDTH = 7


class Physics(bpy.types.Panel):
    bl_idname, bl_label = "PHYSICS_PT_muslin", "muslin"
    bl_space_type, bl_region_type, bl_context = "PROPERTIES", "WINDOW", "physics"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.object and context.object.type == "MESH")

    def draw(self, context: bpy.types.Context) -> None:
        thing, settings = context.object, self.layout.column()
        settings.enabled = not Bake.running
        settings.row().prop(thing.muslin, "role", expand=True)
        if any(own.type in ("CLOTH", "COLLISION") for own in thing.modifiers):
            settings.operator(TakeOver.bl_idname)
        settings = settings.column()
        settings.use_property_split, settings.use_property_decorate = True, False
        if thing.muslin.role == "CLOTH":
            draw_cloth(settings, thing)
        elif thing.muslin.role == "COLLIDER":
            settings.prop(thing.muslin, "friction")
        if thing.muslin.role != "NONE" or stack.is_baked(thing):
            draw_scene(settings, context)
            draw_bake(self.layout, context)
        width = (
            max(int(context.region.width / context.preferences.system.ui_scale / LETTER_WIDTH), 20)
            if context.region
            else 60
        )
        notes = self.layout.column(align=True)
        for line in (line for note in context.scene.muslin.notes.splitlines() for line in textwrap.wrap(note, width)):
            notes.label(text=line, translate=False)


def draw_cloth(layout: bpy.types.UILayout, thing: bpy.types.Object) -> None:
    own = thing.muslin
    for name in ("fabric", "thickness", "self_collision"):
        layout.prop(own, name)
    layout.separator()
    layout.prop_search(own, "pin_group", thing, "vertex_groups")
    for kind in ("bending", "stretch"):
        layout.prop_search(own, f"{kind}_group", thing, "vertex_groups")
        if getattr(own, f"{kind}_group"):
            layout.prop(own, f"{kind}_factor")
    layout.separator()
    for name in ("sew", "wearer", *["pose"] * bool(own.wearer), "shrinkage", "pressure", "weld"):
        layout.prop(own, name)
    layout.prop_search(own, "last_modifier", thing, "modifiers")


def draw_scene(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    layout.separator()
    layout.prop(context.scene.muslin, "drag")
    layout.prop(context.scene.muslin, "backend")
    if speed := np.linalg.norm(world.weather(context.view_layer.depsgraph).wind):
        layout.label(text=f"The wind blows at {speed:.1f} m/s")


def draw_bake(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    if job := Bake.running:
        layout.progress(factor=job.progress, text=f"{job.activity} (Esc stops)")
        return
    row = layout.row(align=True)
    row.scale_y = 1.4
    row.operator(Bake.bl_idname)
    if any(stack.is_baked(thing) for thing in context.scene.objects):
        row.operator(FreeBake.bl_idname)


def import_entry(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator(ImportPattern.bl_idname, text="Sewing Pattern (.json)")


def export_entry(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator(ExportScene.bl_idname, text="muslin Scene (.toml)")
