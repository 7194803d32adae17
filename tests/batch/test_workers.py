import os
import subprocess
import sys
import threading
import time
from dataclasses import dataclass

import psutil
import pytest

from segmenter.batch import Run, RunOptions, workers
from segmenter.progress import Watcher, watching
from segmenter.threads import thread_count


@pytest.fixture
def in_processes(monkeypatch):
    monkeypatch.setattr(workers, "_MANY_TASKS", 1)


def test_processes_write_what_threads_do(make, run, contents, request):
    make({f"in/{number}.png": f"text {number}" for number in range(20)})
    run("in", output="threads", jobs=2, shared=True)
    request.getfixturevalue("in_processes")
    run("in", output="processes", jobs=2, shared=True)
    assert contents("processes") == contents("threads")


def test_a_job_from_the_callers_script_stays_on_threads(make, run, toy, in_processes, monkeypatch):
    monkeypatch.setattr(toy.ToyJob, "__module__", "__main__")
    make({f"in/{number}.png": "text" for number in range(20)})
    assert {record.status for record in run("in", jobs=2).values()} == {"done"}


def test_a_crash_in_a_process_costs_one_file(make, run, in_processes):
    make({f"in/{number:02}.png": "crash" if number == 12 else "who" for number in range(16)})
    records = run("in", jobs=1)
    assert "the process that was working on it ended (status 9)" in records.pop("12.png").error
    children = {record.figures["process"] for record in records.values()} - {os.getpid()}
    assert len(children) == 2
    assert not any(map(psutil.pid_exists, children))


def test_a_file_that_crashed_a_run_cannot_crash_the_next(make, run, statuses):
    make({"in/a.png": "crash", "in/b.png": "b", "in-toyed/.segmenter/partial/left": ""})
    assert statuses(run("in", jobs=1)) == {"a.png": "failed", "b.png": "done"}
    assert statuses(run("in", jobs=1)) == {"a.png": "failed", "b.png": "up to date"}


def test_a_process_says_that_it_is_compiling(make, run, in_processes):
    make({"a.png": "compile"})
    heard = threading.Event()
    with watching(Watcher(compiling=heard.set)):
        assert run("a.png")["a.png"].status == "done"
    assert heard.is_set()


def test_a_worker_process_dies_with_its_parent(toy, make):
    make({"a.png": "who", "b.png": "endless"})
    script = """
import sys, threading, pathlib, toy_job
from segmenter.batch import Task, processes, work
worker, job = processes.WorkerProcess(threading.Event()), toy_job.ToyJob(toy_job.ToyOptions())
for name in ("a.png", "b.png"):
    done = worker.attempt(work.process, job, Task(pathlib.Path(name), name, pathlib.Path("s")), 1)
    print(done.result.figures["process"], flush=True)
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", script]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment
    ) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        parent.communicate(
            timeout=60
        )  # the worker holds the same stderr open for as long as it lives


@pytest.mark.parametrize(
    ("memory", "most_at_once", "threads"), [(1000, 4, 1), (250, 2, 2), (50, 1, 4)]
)
def test_fewer_large_files_run_at_once_each_on_more_threads(
    toy, make, memory, most_at_once, threads
):
    running, seen = set(), []
    together = threading.Barrier(most_at_once, timeout=60)

    @dataclass(frozen=True)
    class Watched(toy.ToyJob):
        def process(self, task):
            running.add(task.name)
            if task.name != "0.png":  # the first runs alone
                together.wait()
                time.sleep(0.01)
                seen.append((len(running), thread_count()))
                together.wait()
            running.remove(task.name)
            return super().process(task)

    make({f"in/{number}.png": "x" * 100 for number in range(9)})
    summary = Run(Watched(toy.ToyOptions()), ["in"], RunOptions(jobs=4, memory=memory)).execute()
    assert summary.done == 9
    assert max(count for count, _ in seen) == most_at_once
    assert seen[0][1] == threads
