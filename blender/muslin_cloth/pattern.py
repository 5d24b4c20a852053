"""A sewing pattern as a mesh: flat panels where the pattern lays them out, and a loose edge for each stitch."""

from pathlib import Path

import bpy
import numpy as np

import muslin

from .meshes import column, to_muslin, transform


def import_pattern(context: bpy.types.Context, path: Path, spacing: float) -> bpy.types.Object:
    """With vertices `spacing` m apart."""
    layout = muslin.Scene.from_dict({"cloth": [{"sewing_pattern": {"file": path, "spacing": spacing}}]}).layout(0)
    mesh = bpy.data.meshes.new(path.stem)
    positions = transform(np.linalg.inv(to_muslin(context.scene)), layout["positions"])
    mesh.from_pydata(positions.tolist(), layout["stitches"].tolist(), layout["triangles"].tolist(), shade_flat=False)
    corners = column(mesh.loops, "vertex_index", 1, np.int32)[:, 0]
    mesh.uv_layers.new().data.foreach_set("uv", layout["uv"][corners].ravel())
    thing = bpy.data.objects.new(path.stem, mesh)
    thing.muslin.role, thing.muslin.sew = "CLOTH", bool(len(layout["stitches"]))
    context.collection.objects.link(thing)
    return thing
