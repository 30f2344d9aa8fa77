"""The runner, on real child Blenders and a real Dask cluster on this machine."""

import os
import subprocess
import sys
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
from batch_tasks import behave, has_ended, recorded, tree, wait_until, write_obj

from eigenmesh.addon.batch import machine
from eigenmesh.addon.batch.options import RunOptions
from eigenmesh.addon.batch.runner import run_tasks
from eigenmesh.addon.batch.supervisor import end_idle_children
from eigenmesh.addon.cli.main import main
from eigenmesh.core.results import listener


def attempts_of(folder, names, **options):
    tasks = {folder / name: partial(behave, folder / name) for name in names}
    return {source.name: attempt for source, attempt in run_tasks(tasks, RunOptions(**options))}


def test_one_child_serves_many_files_each_in_an_empty_scene_and_survives_their_errors(tmp_path):
    heard = []
    token = listener.set(lambda stage, fraction: heard.append((stage, fraction)))
    attempts = attempts_of(tmp_path, ["first", "refuse", "fault", "last"], jobs=1)
    listener.reset(token)
    assert attempts["first"].answer.value["pid"] == attempts["last"].answer.value["pid"] != os.getpid()
    assert attempts["last"].answer.value["objects"] == 0
    assert np.array_equal(attempts["last"].answer.value["array"], np.arange(9e4))
    assert (attempts["refuse"].answer.error, attempts["refuse"].answer.details) == ("not my kind of file", "")
    assert "KeyError" in attempts["fault"].answer.error and "in behave" in attempts["fault"].answer.details
    assert heard[-1] == ("4 of 4 files, 00:00 left", 1.0)


def test_a_crash_or_a_hang_costs_its_own_file_alone(tmp_path):
    attempts = attempts_of(tmp_path, ["crash", "hang", "crash once", "good"], jobs=1, time_limit=2)
    assert attempts["crash"].answer.error == "Blender crashed with status 3"
    assert attempts["hang"].answer.error.startswith("took more than 2 s")
    assert not psutil.pid_exists(int((tmp_path / "hang").read_text()))
    assert attempts["crash once"].answer.value and attempts["good"].answer.value


def test_a_file_over_the_memory_limit_is_given_up(tmp_path):
    resting = attempts_of(tmp_path, ["good"])["good"].memory
    assert "of memory" in attempts_of(tmp_path, ["hog"], memory_limit=resting / 1e9 + 0.1)["hog"].answer.error


def test_a_file_too_large_for_its_share_of_memory_is_done_alone_at_the_end(tmp_path, monkeypatch):
    end_idle_children()
    share = attempts_of(tmp_path, ["good"])["good"].memory + 1e8
    monkeypatch.setattr(machine, "usable_memory", lambda: 2 * share)
    attempts = attempts_of(tmp_path, ["hog", "good"], jobs=2)
    assert attempts["hog"].answer.value == 1 and attempts["hog"].memory > share
    assert int(attempts["good"].answer.value["threads"]) <= max(1, os.cpu_count() // 2)


@pytest.mark.parametrize(
    ("jobs", "files", "gigabytes", "expected"),
    [(0, 99, 64, (8, 1)), (0, 2, 64, (2, 4)), (3, 99, 64, (3, 2)), (0, 99, 3, (2, 4)), (0, 1, 64, (1, 0))],
)
def test_jobs_times_threads_stay_within_the_cores(monkeypatch, jobs, files, gigabytes, expected):
    monkeypatch.setattr(machine, "usable_cores", lambda: 8)
    monkeypatch.setattr(machine, "usable_memory", lambda: gigabytes * 1e9)
    assert machine.share_cores(jobs, files) == expected


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler and two workers, each a process of its own, that listen on this machine only."""
    distributed = pytest.importorskip("distributed")
    folder = tmp_path_factory.mktemp("cluster")
    inherited = filter(None, [os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *inherited])}
    with ExitStack() as stack:

        def start(program, *arguments):
            command = [sys.executable, "-m", f"distributed.cli.dask_{program}", "--host", "127.0.0.1", "--no-dashboard"]
            command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", str(folder / "address"), *arguments]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, env=environment))
            stack.callback(process.kill)
            return psutil.Process(process.pid)

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", str(folder)) for _ in range(2)]
        with distributed.Client(scheduler_file=str(folder / "address"), timeout=300) as client:
            client.wait_for_workers(2, timeout=300)
            address = client.scheduler.address
        yield address, workers


def test_a_cluster_finishes_every_file_although_a_worker_is_killed_midway(blender, cluster, tmp_path):
    address, workers = cluster
    names = [write_obj(tmp_path / "in" / f"{number}.obj", seed=number).name for number in range(12)]
    (tmp_path / "in" / "junk.obj").write_text("no mesh here")
    orphans = []

    def kill_a_worker(stage, fraction):
        if 0.2 < fraction < 1 and not orphans:
            orphans.extend(workers[0].children(recursive=True))
            workers[0].kill()

    token = listener.set(kill_a_worker)
    status = main(["smooth", str(tmp_path / "in"), "-o", str(tmp_path / "out"), "--cluster", address, "--no-report"])
    listener.reset(token)
    assert status == 1 and orphans
    wait_until(lambda: all(map(has_ended, orphans)), 20)
    assert sorted(tree(tmp_path / "out")) == sorted([*names, "eigenmesh-record.jsonl"])
    assert [name for name, line in recorded(tmp_path / "out").items() if line["status"] != "done"] == ["junk.obj"]


def test_interrupting_a_run_ends_its_work_on_the_cluster(cluster, tmp_path):
    hang = tmp_path / "hang"

    def interrupt(stage, fraction):
        if hang.exists() and hang.read_text():
            raise KeyboardInterrupt

    token = listener.set(interrupt)
    with (
        pytest.raises(KeyboardInterrupt),
        closing(run_tasks({hang: partial(behave, hang)}, RunOptions(cluster=cluster[0]))) as run,
    ):
        next(run)
    listener.reset(token)
    wait_until(lambda: not psutil.pid_exists(int(hang.read_text())), 20)
