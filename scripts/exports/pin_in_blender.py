"""Paints a group on the second of two objects, and checks the pins file against Blender's own OBJ export."""

import runpy
import sys
from pathlib import Path

import bpy
from expected import require

SNIPPET = Path(__file__).parent.parent / "blender" / "export_pins.py"


def vertices_of(name: str, obj: Path) -> list[list[float]]:
    lines = obj.read_text().split(f"\no {name}\n")[1].split("\no ")[0].splitlines()
    return [[float(word) for word in line.split()[1:]] for line in lines if line.startswith("v ")]


def check_pins(folder: Path, count: int) -> None:
    runpy.run_path(str(SNIPPET), run_name="__main__")
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.wm.obj_export(filepath=str(folder / "painted.obj"), export_materials=False)
    pins = [int(word) for word in (folder / "Sheet-pins.txt").read_text().split()]
    edge = [index for index, (x, _, _) in enumerate(vertices_of("Sheet", folder / "painted.obj")) if x > 3.999]
    require(pins == edge and len(pins) == count, f"the pins are {pins}, and the painted edge is {edge}")


def main(folder: Path) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=4, y_subdivisions=4, location=(3, 0, 1))
    sheet = bpy.context.object
    sheet.name = sheet.data.name = "Sheet"
    sheet.vertex_groups.new(name="Other").add([0, 1], 1, "REPLACE")
    group = sheet.vertex_groups.new(name="Pins")
    for vertex in sheet.data.vertices:
        group.add([vertex.index], 0.6 if vertex.co.x > 0.999 else 0.2, "REPLACE")
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "painted.blend"))
    for mode in ["OBJECT", "WEIGHT_PAINT", "EDIT"]:
        bpy.ops.object.mode_set(mode=mode)
        check_pins(folder, 5)
    sheet.modifiers.new("finer", "SUBSURF").subdivision_type = "SIMPLE"
    check_pins(folder, 9)
    print(f"ok  Blender {bpy.app.version_string}: the pins are the painted vertices of the exported object")


if __name__ == "__main__":
    main(Path(sys.argv[-1]))
