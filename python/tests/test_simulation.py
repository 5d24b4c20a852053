import json
import os
import pickle
import signal
import sys
import threading
import time

import numpy as np
import pytest

import muslin


@pytest.mark.parametrize(("backend", "frames"), [("cpu", 12), ("gpu", 2)])
def test_results_are_those_of_the_command_bit_for_bit(command, tmp_path, backend, frames):
    report = json.loads(
        command("run", "towel", "--backend", backend, "--frames", frames, "--json", "-o", tmp_path / "a.npz").stdout
    )
    sim = muslin.Simulation(muslin.Scene.open("towel"), backend=backend)
    with muslin.Recorder(sim, tmp_path / "b.npz") as recorder:
        for _ in range(frames):
            sim.step()
            recorder.record()
    assert sim.state_hash == report["state_hash"]
    assert sim.collider_forces.tolist() == [collider["force"] for collider in report["colliders"]]
    arrays = np.load(tmp_path / "a.npz")
    assert (arrays["positions"][-1] == sim.positions).all() and (arrays["velocities"][-1] == sim.velocities).all()
    assert (arrays["collider_forces"][-1] == sim.collider_forces.astype(np.float32)).all()
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()


def test_the_floor_bears_the_weight_in_a_vacuum(sheet):
    sim = muslin.Simulation({**sheet, "world": {"air_density": 0}}, "cpu")
    assert not sim.collider_forces.any()
    sim.step(frames=120)
    weight = 9.81 * 0.2 * 0.2 * 0.2
    assert sim.collider_forces[1] == pytest.approx([0, -weight, 0], abs=1e-4 * weight)


def test_arrays_are_copies(sim):
    positions = sim.positions
    kept = positions.copy()
    sim.step()
    assert positions.dtype == np.float32 and positions.shape == (25, 3) and (positions == kept).all()
    sim.positions[:] = 7
    assert (sim.positions != 7).all()


def test_a_pickled_checkpoint_and_scene_go_on_exactly(sim):
    assert sim.grasp("ball", 0.02) == [24]
    sim.move_collider("ball", position=(0.1, 0.03, 0.1))
    sim.step(3)
    forces, (scene, saved) = sim.collider_forces, pickle.loads(pickle.dumps((sim.scene, sim.checkpoint())))
    sim.step(5)
    other = muslin.Simulation(scene, backend="cpu")
    assert other.restore(saved) and other.frame == 3 and (other.collider_forces == forces).all()
    other.step(5)
    assert other.state_hash == sim.state_hash and other.grasped("ball") == [24]


def test_any_real_dtype_and_layout_will_do(sim):
    values = np.arange(75).reshape(25, 3)
    unaligned = np.frombuffer(b"x" + values.astype("f4").tobytes(), "f4", offset=1).reshape(25, 3)
    for given in [
        values,
        values.tolist(),
        np.asfortranarray(values, "f8"),
        values.repeat(2, 1)[:, ::2],
        values.astype(">f2"),
        unaligned,
    ]:
        sim.velocities = np.zeros((25, 3))
        sim.velocities = given
        assert (sim.velocities == values).all()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda sim: setattr(sim, "positions", np.zeros((3, 25))), r"shape is \(3, 25\); give \(25, 3\)"),
        (lambda sim: setattr(sim, "positions", np.zeros((25, 3), complex)), "dtype is complex128"),
        (lambda sim: setattr(sim, "positions", np.full((25, 3), np.nan)), "out of range"),
        (lambda sim: setattr(sim, "velocities", [[1, 2, 3], [4]]), "velocities"),
        (lambda sim: sim.move_collider("bal", (0, 0, 0)), 'none is named "bal"'),
        (lambda sim: sim.move_collider(2, (0, 0, 0)), "no collider 2"),
        (lambda sim: sim.move_collider("ball", "123"), "dtype"),
        (lambda sim: sim.move_collider("ball", orientation=(0, 0, 0, 0)), "no rotation"),
        (lambda sim: sim.apply_force([0.5], (0, 1, 0)), "whole numbers"),
        (lambda sim: sim.apply_force([True, False], (0, 1, 0)), r"give \(25,\)"),
        (lambda sim: sim.grab(-1, (0, 0, 0), 1), "out of range"),
        (lambda sim: sim.step(-1), "out of range"),
        (lambda sim: sim.add_collider({"shape": "sphere", "radios": 1}), "radius"),
        (lambda sim: sim.add_pin("sheet", {"vertices": [25]}), "vertex 25"),
        (lambda sim: sim.render((0, 10)), "out of range"),
        (lambda sim: sim.render(camera={"position": [0, 0, 0], "target": [0, 0, 0]}), "on the target"),
        (lambda sim: muslin.Simulation(sim.scene, backend="cuda"), "cuda"),
        (lambda sim: muslin.Scene.from_dict({"cloth": [{"grid": object()}]}), "scene.cloth.0.grid: found a object"),
        (lambda sim: muslin.Scene.open("towl"), "towel"),
        (lambda sim: muslin.Checkpoint.from_bytes(b"junk"), "not a muslin checkpoint"),
    ],
)
def test_bad_input_raises_and_changes_nothing(sim, sheet, call, words):
    with pytest.raises(muslin.Error, match=words):
        call(sim)
    other = muslin.Simulation(sheet, backend="cpu")
    sim.step()
    other.step()
    assert sim.state_hash == other.state_hash


def test_a_mesh_comes_from_arrays(sim):
    mesh = {"inline": {"positions": sim.positions.astype(np.float64), "triangles": sim.triangles, "uvs": sim.uv}}
    scene = muslin.Scene.from_dict({"cloth": [{"mesh": mesh}]}, {"cloth.0.material.density": np.float32(0.5)})
    meshed = muslin.Simulation(scene, backend="cpu")
    assert (meshed.positions == sim.positions).all() and (meshed.triangles == sim.triangles).all()
    assert scene.to_dict()["cloth"][0]["material"]["density"] == 0.5
    assert muslin.Scene.from_toml(scene.to_toml()) == scene != scene.replace({"duration": 1})


def test_a_scene_keeps_its_files_when_the_folder_changes(tmp_path, monkeypatch):
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 0 1\nf 1 3 2\n")
    monkeypatch.chdir(tmp_path)
    scene = muslin.Scene.from_dict({"cloth": [{"mesh": {"file": tmp_path.joinpath("a.obj").relative_to(tmp_path)}}]})
    monkeypatch.chdir("/")
    assert scene.files == [tmp_path / "a.obj"] and len(muslin.Simulation(scene, "cpu").positions) == 3


def test_controls_reach_the_library(sim, sheet):
    sim.set_gravity((0, 0, 0))
    sim.apply_impulse(np.ones(25, bool), (0, 1e-3, 0))
    assert np.ptp(sim.velocities[:, 1]) == 0 and sim.velocities[0, 1] > 0
    sim.teleport_cloth("sheet", (0, 1, 0), rotation=(0, 180, 0))
    assert sim.positions[0] == pytest.approx([0.1, 1.01, 0.1])
    assert sim.add_pin("sheet", {"vertices": np.array([0])}) == 0
    sim.move_pin(0, (0.1, 1.02, 0.1))
    sim.move_collider("ball", rotation=(0, 0, 90))
    assert sim.add_cloth({**sheet["cloth"][0], "name": "other", "position": [3, 1, 0]}) == 1
    sim.pause_cloth("other")
    sim.step()
    assert sim.positions[0] == pytest.approx([0.1, 1.02, 0.1]) and sim.cloth_status(1) == "paused"
    assert sim.collider_orientations[0] == pytest.approx([0, 0, 0.5**0.5, 0.5**0.5])
    sim.remove_cloth("sheet")
    sim.remove_collider("ball")
    assert sim.cloth_vertices("other") == range(25) and sim.collider_names == ["floor"]


def test_joints_have_their_translation_in_the_last_column():
    inline = {
        "positions": [[-1, 0, -1], [1, 0, -1], [0, 0, 1]],
        "triangles": [[0, 2, 1]],
        "influences": [[[0] * 4, [1, 0, 0, 0]]] * 3,
    }
    sim = muslin.Simulation({"collider": [{"shape": "mesh", "mesh": {"inline": inline, "skinned": True}}]}, "cpu")
    joint = np.eye(4)
    joint[1, 3] = 0.25
    sim.set_joints(0, [joint])
    sim.step()
    assert sim.render((9, 9), camera={"position": [0, 1, 0], "target": [0, 0, 0]}).depth[4, 4] == pytest.approx(
        0.75, abs=1e-4
    )


def test_depths_and_matrices_lead_back_to_the_surfaces(sim):
    image = sim.render((384, 256), camera={"position": [0.3, 0.3, 0.4], "target": [0, 0, 0], "field_of_view": 80})
    assert (
        image.color.shape == (256, 384, 3) and image.to_png().startswith(b"\x89PNG") and np.isinf(image.depth[0]).all()
    )
    rows, columns = np.nonzero(image.depth < 2)
    in_view = np.linalg.inv(image.intrinsics) @ [columns, rows, np.ones_like(rows)] * image.depth[rows, columns]
    points = (np.linalg.inv(image.extrinsics) @ [*in_view, np.ones_like(rows)])[:3].T
    on_sheet = (abs(points[:, 1] - 0.01) < 1e-4) & (abs(points[:, [0, 2]]).max(axis=1) < 0.1001)
    on_ball = abs(np.linalg.norm(points - [0.1, 0.025, 0.1], axis=1) - 0.01) < 1e-4
    assert on_sheet.sum() > 50 and on_ball.any() and (on_sheet | on_ball | (abs(points[:, 1]) < 1e-5)).all()
    assert sim._repr_png_().startswith(b"\x89PNG")


def test_a_blow_up_raises(sheet):
    scene = muslin.Scene.from_dict(
        sheet, {"solver": {"substeps": 8, "allow_unstable": True}, "cloth.0.material.stretch": 1e6}
    )
    with pytest.warns(UserWarning):
        sim = muslin.Simulation(scene, "cpu")
    with pytest.raises(muslin.BlowUpError, match="not finite"):
        sim.step(100)
    sim.reset()
    assert np.isfinite(sim.positions).all()


def test_stepping_lets_other_threads_run_and_answers_ctrl_c(sim):
    def interrupt():
        time.sleep(0.05)
        signal.raise_signal(signal.SIGINT)

    # A shell starts background jobs with the signal ignored, and the step would then never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=interrupt).start()
        sim.step(10**12)
    frame = sim.frame
    sim.step()
    assert sim.frame == frame + 1


def test_a_recorder_that_meets_an_exception_leaves_earlier_files_alone(sim, tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, [1])
    with pytest.raises(ZeroDivisionError), muslin.Recorder(sim, path):
        raise ZeroDivisionError
    assert np.load(path).tolist() == [1] and np.load(tmp_path / "a.partial.npy").shape == (1, 25, 3)


def test_all_that_is_public_has_a_docstring():
    classes = [getattr(muslin, name) for name in muslin.__all__ if name.istitle() or "Error" in name]
    members = [getattr(own, name) for own in classes for name in vars(own) if name[0] != "_"]
    assert len(members) > 80 and [own for own in classes + members if not own.__doc__] == []


def test_the_command_has_its_exit_status(command):
    assert command("check", "towel").returncode == 0
    refused = command("check", "towl")
    assert refused.returncode == 2 and "towel" in refused.stderr


def test_fingers_close_and_are_teleported_with_their_hand():
    tables = muslin.Scene.open("gripper").to_dict()
    del tables["cloth"], tables["collider"][0]["key"]
    sim = muslin.Simulation(tables, "cpu")
    sim.place_collider("hand", (0.18, 1.1, 0))
    sim.move_fingers("hand", 0.022)
    assert sum(sim.advance(0.051) for _ in range(4)) == 12
    assert sim.collider_positions[1:3, 1] == pytest.approx([1.115, 1.085], abs=1e-5)


def test_two_moves_in_a_frame_add_up(sim):
    sim.move_collider("ball", position=(0, 1, 0))
    sim.move_collider("ball", rotation=(0, 180, 0))
    sim.step()
    assert sim.collider_positions[0].tolist() == [0, 1, 0] and sim.collider_orientations[0, 1] == 1


def test_a_table_is_set_before_the_keys_in_it(sim):
    scene = sim.scene.replace({"cloth.0.material.density": 0.3, "cloth.0.material": "silk"})
    assert scene.to_dict()["cloth"][0]["material"] == {"preset": "silk", "density": 0.3}


def test_a_camera_rolls(sim):
    image = sim.render([4, 4], camera={"position": [0, 0, 1], "target": [0, 0, 0], "up": [1, 0, 0]})
    assert image.extrinsics[1] == pytest.approx([-1, 0, 0, 0])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_refused_its_parents_threads(sim):
    if not (child := os.fork()):
        try:
            sim.step()
        finally:
            os._exit(0 if isinstance(sys.exception(), muslin.Error) else 1)
    assert os.waitpid(child, 0)[1] == 0
