"""Running a function on many files, in child Blenders here or on a cluster. A crash or hang costs its file alone."""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import psutil

from ...core.results import report_progress
from ..processes.child import Limits, Reply, perform
from ..processes.entry import PACKAGE
from .options import RunOptions
from .progress import duration

_LEAST_MEMORY_A_JOB = 1.5e9

Submit = Callable[[tuple[Any, ...]], Future[Reply]]


@dataclass(frozen=True, eq=False)
class Task:
    """`function(source, **arguments)`, to be run in a Blender with the add-on registered and an empty scene.

    `function` is defined at the top of an importable module. Its arguments and its value are plain values, arrays
    and bytes, in lists, tuples and dicts.
    """

    function: Callable[..., Any]
    source: Path
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def request(self) -> tuple[str, str, dict[str, Any]]:
        module = self.function.__module__.removeprefix(PACKAGE)
        return f"{module}:{self.function.__name__}", str(self.source.absolute()), dict(self.arguments)


@dataclass(frozen=True)
class Outcome:
    task: Task
    value: Any
    error: str
    """Why there is no value; empty if all went well."""
    details: str
    seconds: float
    memory: float


def run_tasks(tasks: Sequence[Task], options: RunOptions) -> Generator[Outcome, None, None]:
    """The outcome of every task, in order of completion, with progress reported. Closing this ends the work."""
    if not tasks:
        return
    start, count = time.monotonic(), 0
    first_done = start
    with closing(_outcomes(tasks, options)) as outcomes:
        for outcome in outcomes:
            now = time.monotonic()
            if outcome:
                count += 1
                first_done = now if count == 1 else first_done  # The first file also pays for starting Blender.
                yield outcome
            if count > 2:
                timing = f"{duration((now - first_done) / (count - 1) * (len(tasks) - count))} left"
            else:
                timing = f"{duration(now - start)} so far"
            report_progress(f"{count:,} of {len(tasks):,} files, {timing}", count / len(tasks))


def usable_memory() -> float:
    """Four fifths of the bytes that this machine, or this container, has."""
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return 0.8 * total


def share_cores(jobs: int, task_count: int) -> tuple[int, int]:
    """How many children to run, and the threads of each. A single child has all of this process's threads (0)."""
    if 1 in (jobs, task_count):
        return 1, 0
    from joblib import cpu_count  # It knows of affinity masks and container quotas.

    cores = min(cpu_count(), int(os.environ.get("NUMBA_NUM_THREADS", 1 << 20)))
    jobs = min(jobs or max(1, min(cores, int(usable_memory() / _LEAST_MEMORY_A_JOB))), task_count)
    return (jobs, max(1, cores // jobs)) if jobs > 1 else (1, 0)


def _outcomes(tasks: Sequence[Task], options: RunOptions) -> Generator[Outcome | None, None, None]:
    """Outcomes, and None now and then while waiting."""
    if options.cluster:
        from .cluster import on_cluster

        with on_cluster(options) as submit:
            yield from _collect(tasks, submit, window=10_000)
        return
    jobs, threads = share_cores(options.jobs, len(tasks))
    memory = options.memory_limit * 1e9 or usable_memory() / jobs
    too_large_to_share = []
    with _on_this_machine(jobs, Limits(options.time_limit, memory, threads)) as submit:
        for outcome in _collect(tasks, submit, window=2 * jobs):
            if outcome and outcome.error and outcome.memory > memory and jobs > 1 and not options.memory_limit:
                too_large_to_share.append(outcome.task)
            else:
                yield outcome
    with _on_this_machine(1, Limits(options.time_limit, usable_memory(), 0)) as submit:
        yield from _collect(too_large_to_share, submit, window=1)


@contextmanager
def _on_this_machine(jobs: int, limits: Limits) -> Iterator[Submit]:
    """The threads only wait, each for one child."""
    stop = threading.Event()
    pool = ThreadPoolExecutor(jobs, thread_name_prefix="eigenmesh-job")
    try:
        yield lambda request: pool.submit(perform, request, limits, stop.is_set)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _collect(tasks: Sequence[Task], submit: Submit, window: int) -> Iterator[Outcome | None]:
    """No more than `window` tasks are under way or uncollected, so results cannot pile up."""
    waiting = iter(tasks)
    running: dict[Future[Reply], Task] = {}
    finished: SimpleQueue[Future[Reply]] = SimpleQueue()
    while True:
        for task in islice(waiting, window - len(running)):
            future = submit(task.request())
            running[future] = task
            future.add_done_callback(finished.put)
        if not running:
            return
        try:
            future = finished.get(timeout=0.25)
        except Empty:
            yield None
        else:
            yield Outcome(running.pop(future), *future.result())
