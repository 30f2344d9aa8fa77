"""Running a function on many files, in child Blenders here or on a cluster. A crash or hang costs its file alone."""

import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TypeVar

from ..processes.channel import pack
from . import machine
from .cluster import on_cluster
from .options import RunOptions
from .progress import report_files
from .supervisor import Attempt, Limits, perform

T = TypeVar("T")

_MOST_TASKS_ON_CLUSTER = 10_000
_SECONDS_BETWEEN_REPORTS = 0.25

_Submit = Callable[[bytes], Future[Attempt]]
_Tasks = Sequence[tuple[Path, Callable[[], T]]]


def run_tasks(
    tasks: Mapping[Path, Callable[[], T]], options: RunOptions
) -> Generator[tuple[Path, Attempt[T]], None, None]:
    """Each file with the attempt at its task, in order of completion. Closing this ends the work.

    A task is a call that can be pickled, such as `partial(function, path)`. It is made in a Blender that has the
    add-on registered and an empty scene.
    """
    if not tasks:
        return
    count, first_done = 0, time.monotonic()
    with closing(_attempts(list(tasks.items()), options)) as attempts:
        for finished in attempts:
            if finished:
                count += 1
                if count == 1:
                    first_done = time.monotonic()
                yield finished
            report_files(count, len(tasks), time.monotonic() - first_done)


def _attempts(tasks: _Tasks[T], options: RunOptions) -> Generator[tuple[Path, Attempt[T]] | None, None, None]:
    """With None now and then while waiting."""
    if options.cluster:
        with on_cluster(options) as submit:
            yield from _collect(tasks, submit, _MOST_TASKS_ON_CLUSTER)
        return
    jobs, threads = machine.share_cores(options.jobs, len(tasks))
    memory = options.memory_limit * 1e9 or machine.usable_memory() / jobs
    is_shared = jobs > 1 and not options.memory_limit
    too_large_to_share = set()
    with _on_this_machine(jobs, Limits(options.time_limit, memory, threads)) as submit:
        for finished in _collect(tasks, submit, window=2 * jobs):
            match finished:
                case source, attempt if is_shared and attempt.answer.error and attempt.memory > memory:
                    too_large_to_share.add(source)
                case _:
                    yield finished
    alone = [(source, task) for source, task in tasks if source in too_large_to_share]
    with _on_this_machine(1, Limits(options.time_limit, machine.usable_memory(), 0)) as submit:
        yield from _collect(alone, submit, window=1)


@contextmanager
def _on_this_machine(jobs: int, limits: Limits) -> Iterator[_Submit]:
    """The threads only wait, each for one child."""
    stop = threading.Event()
    pool = ThreadPoolExecutor(jobs, thread_name_prefix="eigenmesh-job")
    try:
        yield lambda task: pool.submit(perform, task, limits, stop.is_set)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _collect(tasks: _Tasks[T], submit: _Submit, window: int) -> Iterator[tuple[Path, Attempt[T]] | None]:
    """No more than `window` tasks are under way or uncollected, so results cannot pile up."""
    waiting = iter(tasks)
    running: dict[Future[Attempt], Path] = {}
    finished: SimpleQueue[Future[Attempt]] = SimpleQueue()
    while True:
        for source, task in islice(waiting, window - len(running)):
            future = submit(pack(task))
            running[future] = source
            future.add_done_callback(finished.put)
        if not running:
            return
        try:
            future = finished.get(timeout=_SECONDS_BETWEEN_REPORTS)
        except Empty:
            yield None
        else:
            yield running.pop(future), future.result()
