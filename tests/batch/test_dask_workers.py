"""A real scheduler and real workers, each a process of its own, on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from segmenter.batch import Run, RunOptions, dask_workers, job_type
from segmenter.errors import SegmenterError, UsageError
from segmenter.segmentation.options import SegmentOptions

distributed = pytest.importorskip("distributed")


class Cluster:
    def __init__(self, folder):
        self._folder = folder
        self._processes = []
        file = folder / "scheduler.json"
        local = ["--port", "0", "--dashboard-address", "127.0.0.1:0"]
        self.scheduler = self._start("scheduler", *local, "--scheduler-file", file)
        self._wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def _start(self, *words):
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._processes.append(
            subprocess.Popen(command, cwd=self._folder, env=environment, **quiet)
        )
        return self._processes[-1]

    def _wait_for(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline and self._processes[-1].poll() is None
            time.sleep(0.1)

    def add_workers(self, count):
        flags = ["--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0"]
        workers = [self._start("worker", self.address, *flags) for _ in range(count)]
        with distributed.Client(self.address, set_as_default=False) as client:
            self._wait_for(lambda: len(client.nthreads()) == count)
        return workers

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()


def test_a_cluster_that_loses_a_worker_writes_the_bytes_of_a_local_run(cluster, contents):
    Path("in").mkdir()
    for seed in range(24):
        pixels = np.random.default_rng(seed).integers(0, 256, (24, 32, 3), np.uint8)
        PIL.Image.fromarray(pixels).save(f"in/{seed}.png")
    Path("in/empty.png").touch()
    job = job_type("segment")(SegmentOptions(method="kmeans", k=3, shared=True))
    Run(job, ["in"], RunOptions(output="local")).execute()

    doomed, _ = cluster.add_workers(2)
    run = Run(job, ["in"], RunOptions(output="remote", scheduler=cluster.address))
    summary = run.execute(lambda record: record.status == "done" and doomed.kill())
    assert doomed.wait() != 0
    assert (summary.done, summary.failed) == (24, 1)
    assert contents("remote") == contents("local")


def test_a_cluster_that_cannot_do_the_work_is_a_clear_error(toy, cluster, make, run, monkeypatch):
    make({f"in/{number}.png": "a" for number in range(20)})
    monkeypatch.setattr(dask_workers, "FIRST_WORKER_SECONDS", 0)
    with pytest.raises(SegmenterError, match="has no workers; start some with `dask worker tcp"):
        run("in", scheduler=cluster.address)

    cluster.add_workers(1)
    with distributed.Client(cluster.address, set_as_default=False) as client:

        def set_version(version):
            import segmenter

            segmenter.__version__ = version

        client.run(set_version, "0.0.1")
        with pytest.raises(SegmenterError, match=r"the worker at tcp\S+ has Segmenter 0.0.1; inst"):
            run("in", scheduler=cluster.address)
        client.run(set_version, dask_workers.__version__)
    assert not Path("in-toyed").exists()

    with pytest.raises(SegmenterError, match="the scheduler has gone"):
        run("in", scheduler=cluster.address, on_record=lambda record: cluster.scheduler.kill())


@pytest.mark.parametrize("address", ["", "tcp://", ":8786"])
def test_half_an_address_is_refused_before_dask_can_fill_it_in(make, run, monkeypatch, address):
    make({"in/a.png": "a"})
    monkeypatch.delattr(distributed, "Client")
    with pytest.raises(UsageError, match="is not an address"):
        run("in", scheduler=address)


def test_a_scheduler_that_does_not_answer_is_a_clear_error(make, run, monkeypatch):
    make({"in/a.png": "a"})
    monkeypatch.setattr(dask_workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(SegmenterError, match="no Dask scheduler answers"):
            run("in", scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")
