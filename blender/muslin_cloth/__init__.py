"""Bakes cloth in Blender with muslin."""

import bpy

from . import caches, operators, panel, settings

CLASSES = (
    settings.ObjectSettings,
    settings.SceneSettings,
    operators.Bake,
    operators.FreeBake,
    operators.TakeOver,
    operators.ImportPattern,
    operators.ExportScene,
    panel.Physics,
)


def register() -> None:
    for own in CLASSES:
        bpy.utils.register_class(own)
    bpy.types.Object.muslin = bpy.props.PointerProperty(type=settings.ObjectSettings, override=settings.OVERRIDABLE)
    bpy.types.Scene.muslin = bpy.props.PointerProperty(type=settings.SceneSettings)
    bpy.types.TOPBAR_MT_file_import.append(panel.import_entry)
    bpy.types.TOPBAR_MT_file_export.append(panel.export_entry)
    bpy.app.handlers.load_post.append(caches.after_load)
    bpy.app.handlers.save_post.append(caches.after_save)


def unregister() -> None:
    bpy.app.handlers.save_post.remove(caches.after_save)
    bpy.app.handlers.load_post.remove(caches.after_load)
    bpy.types.TOPBAR_MT_file_export.remove(panel.export_entry)
    bpy.types.TOPBAR_MT_file_import.remove(panel.import_entry)
    del bpy.types.Scene.muslin, bpy.types.Object.muslin
    for own in reversed(CLASSES):
        bpy.utils.unregister_class(own)
