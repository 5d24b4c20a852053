import contextlib
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import muslin

VARY = [
    "--vary",
    "cloth.0.material.density=log(0.1, 0.4)",
    "--vary",
    "cloth.0.position=uniform([-1, 0.1, 0], [1, 0.2, 0])",
]
# Long enough to be killed in.
LONG = ["--frames", 1200, "--every", "last", "--count", 12, "--shard-size", 5, *VARY]


@pytest.fixture
def scene(sheet, tmp_path):
    """It names a file, which a cluster has to be sent."""
    (tmp_path / "pins.txt").write_text("0")
    sheet["cloth"][0]["pin"] = [{"vertices_file": tmp_path / "pins.txt"}]
    muslin.Scene.from_dict(sheet).save(tmp_path / "sheet.toml")
    return tmp_path / "sheet.toml"


def start(scene, out, *words, **options):
    words = [sys.executable, "-m", "muslin.dataset", scene, "--out", out, *words]
    return subprocess.Popen(list(map(str, words)), stderr=subprocess.PIPE, text=True, **options)


def finish(process):
    errors = process.communicate(timeout=200)[1]
    return process.returncode, errors


def manifest(out):
    return [json.loads(line) for line in (out / "manifest.jsonl").read_text().splitlines()]


def contents(out):
    return {path.name: path.read_bytes() for path in [*out.glob("shard-*"), out / "manifest.jsonl"]}


def wait_for(find):
    deadline = time.monotonic() + 120
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def busy(processes, mark):
    """One of them that has the `mark` in its command line, and is stepping."""
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if mark in " ".join(process.cmdline()) and process.status() == psutil.STATUS_RUNNING:
                return process
    return None


@pytest.fixture
def unbroken(scene, tmp_path):
    assert finish(start(scene, tmp_path / "unbroken", *LONG))[0] == 0
    return contents(tmp_path / "unbroken")


def test_items_are_the_runs_of_their_recorded_values(scene, tmp_path, command):
    out = tmp_path / "out"
    status, errors = finish(start(scene, out, "--frames", 5, "--every", 2, "--count", 3, "--shard-size", 2, *VARY))
    records = manifest(out)
    assert status == 0 and "3/3" in errors
    assert [(own["index"], own["shard"][-5]) for own in records] == [(0, "0"), (1, "0"), (2, "1")]
    assert len({own["values"]["cloth.0.material.density"] for own in records}) == 3
    sets = [word for key, value in records[2]["values"].items() for word in ("--set", f"{key}={value}")]
    command("run", scene, "--backend", "cpu", "--frames", 5, "--every", 2, "-o", tmp_path / "a.npz", *sets)
    with tarfile.open(out / records[2]["shard"]) as shard:
        assert shard.getnames() == ["00000002.npz", "00000002.json"]
        data = shard.extractfile("00000002.npz").read()
    assert data == (tmp_path / "a.npz").read_bytes() and len(np.load(io.BytesIO(data))["times"]) == 4


def test_a_bad_pattern_is_recorded_and_the_others_are_sewn(tmp_path):
    tables, patterns, out = muslin.Scene.open("pillow").to_dict(), tmp_path / "patterns", tmp_path / "patterns" / "out"
    (patterns / "inner").mkdir(parents=True)
    (patterns / "a.json").write_text("{")
    (patterns / "._a.json").write_text("")
    (patterns / "inner" / "b.json").write_text(tables["cloth"][0]["sewing_pattern"]["json"])
    tables["cloth"][0]["sewing_pattern"] = {"file": patterns / "inner" / "b.json", "spacing": 0.1}
    muslin.Scene.from_dict(tables).save(tmp_path / "pillow.toml")
    words = [tmp_path / "pillow.toml", out, "--patterns", patterns, "--frames", 1, "--format", "obj"]
    status, errors = finish(start(*words))
    bad, good = manifest(out)
    assert status == 0 and "1 failed" in errors and "a.json" in bad["error"] and good["vertices"] > 40
    before = contents(out)
    assert (
        "item 0 failed" not in finish(start(*words))[1]
        and "item 0 failed" in finish(start(*words, "--retry-failed"))[1]
    )
    assert contents(out) == before

    (patterns / "a.json").write_bytes((patterns / "inner" / "b.json").read_bytes())
    assert (
        "0 failed" in finish(start(*words, "--retry-failed"))[1]
        and manifest(out)[0]["state_hash"] == good["state_hash"]
    )
    whole = (out / good["shard"]).read_bytes()
    with tarfile.open(out / good["shard"]) as shard:
        (out / good["shard"]).write_bytes(whole[: shard.getmembers()[-1].offset])
    assert "is damaged" in finish(start(*words))[1]
    (out / good["shard"]).write_bytes(whole)
    (patterns / "a.json").write_text("{")
    assert "a.json has changed" in finish(start(*words))[1]


def test_kills_lose_and_double_nothing(scene, tmp_path, unbroken):
    out = tmp_path / "out"
    first = start(scene, out, *LONG)
    wait_for(lambda: list(out.glob("items/0*")))
    workers = psutil.Process(first.pid).children()
    first.kill()
    # They hold its pipe, so this also waits for them.
    finish(first)
    assert len(workers) > 1 and not (out / "manifest.jsonl").exists()

    second = start(scene, out, *LONG)
    wait_for(lambda: busy(psutil.Process(second.pid).children(), "spawn_main")).kill()
    assert finish(second)[0] == 0 and contents(out) == unbroken


def test_bad_input_is_refused_and_leaves_a_data_set_alone(scene, tmp_path):
    out, words = tmp_path / "out", ["--frames", 1]
    assert finish(start(scene, out, *words))[0] == 0
    before = contents(out)
    for folder, more, expected in [
        (out, ["--seed", 1], "differs in seed"),
        (out, ["--vary", "cloth.0.material.densty=uniform(1, 2)"], "density"),
        (out, ["--vary", "duration=log(0, 1)"], "above 0"),
        (tmp_path / "new", ["--patterns", out], "sewing_pattern"),
        (tmp_path, [], "holds other files"),
    ]:
        status, errors = finish(start(scene, folder, *words, *more))
        assert status == 2 and expected in errors and "Traceback" not in errors
    assert contents(out) == before


TWO_NODES = """
import sys
from ray.cluster_utils import Cluster
cluster = Cluster(initialize_head=True, head_node_args={"include_dashboard": False})
cluster.add_node()
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


@pytest.fixture
def cluster():
    """Two nodes of one core each, on loopback."""
    # Its sockets need a short path.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Without this file, Ray may ask the clouds' metadata addresses where it runs, even with its statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        # The second keeps Ray to loopback on any system.
        quiet = {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "HOME": home,
            "RAY_TMPDIR": home,
        }
        environment, pipes = os.environ | quiet, {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-c", TWO_NODES], env=environment, **pipes) as starter:
            address = next(line.strip() for line in starter.stdout if line.startswith("127.0.0.1:"))
            processes = psutil.Process(starter.pid).children()
            sockets = [own for process in processes for own in process.net_connections() if own.status == "LISTEN"]
            assert sockets and all(own.laddr.ip.endswith("127.0.0.1") for own in sockets)
            yield address, environment, [process for process in processes if process.name() == "raylet"]


def test_ray_gives_the_same_data_set_though_a_worker_is_killed(scene, tmp_path, unbroken, cluster):
    (address, environment, nodes), out = cluster, tmp_path / "out"
    process = start(scene, out, *LONG, "--ray", address, env=environment)
    wait_for(lambda: busy(nodes[0].children(recursive=True), "ray::simulate_with"))
    wait_for(lambda: busy(nodes[1].children(recursive=True), "ray::simulate_with")).kill()
    status, errors = finish(process)
    assert status == 0, errors
    assert contents(out) == unbroken
