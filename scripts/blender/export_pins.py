"""Run in Blender's Text Editor: writes the active object's active vertex group as a pins file for muslin.

The file is OBJECT-pins.txt, beside the .blend. Its numbers match Blender's OBJ export with modifiers applied.
"""

from pathlib import Path

import bpy

# A vertex is pinned from this weight up.
MIN_WEIGHT = 0.5


def painted_vertices(cloth: bpy.types.Object, group: int) -> list[int]:
    mesh = cloth.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    return [
        vertex.index
        for vertex in mesh.vertices
        if any(entry.group == group and entry.weight >= MIN_WEIGHT for entry in vertex.groups)
    ]


def main() -> None:
    cloth = bpy.context.active_object
    if cloth is None or cloth.type != "MESH" or cloth.vertex_groups.active is None:
        raise RuntimeError("Select the cloth, and the vertex group that holds its pins")
    if not bpy.data.filepath:
        raise RuntimeError("Save the .blend first: the pins file goes beside it")
    # Edit Mode keeps its changes to itself until it is left.
    bpy.ops.object.mode_set(mode="OBJECT")
    group = cloth.vertex_groups.active
    pins = painted_vertices(cloth, group.index)
    if not pins:
        raise RuntimeError(f"No vertex has a weight of {MIN_WEIGHT} or more in {group.name}; paint some")
    path = Path(bpy.data.filepath).with_name(f"{bpy.path.clean_name(cloth.name)}-pins.txt")
    path.write_text("".join(f"{pin}\n" for pin in pins))
    print(f"Wrote {len(pins)} pins to {path}")


if __name__ == "__main__":
    main()
