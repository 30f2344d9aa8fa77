"""The same tasks on a Dask cluster. Each thread of a worker looks after one child Blender, as it would here."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from ...core.errors import InputError
from ..processes.channel import Answer
from ..processes.entry import PACKAGE
from . import machine
from .options import RunOptions
from .progress import say
from .supervisor import Attempt, CannotStart, Limits, perform

_SECONDS_TO_CONNECT = 10


@contextmanager
def on_cluster(options: RunOptions) -> Iterator[Callable[[bytes], Future[Attempt]]]:
    """A way to submit packed tasks to the scheduler. Leaving cancels those that remain."""
    if PACKAGE != "eigenmesh":  # Workers import this module by its name.
        raise InputError('--cluster needs the `eigenmesh` command: pip install "eigenmesh[cluster]"')
    try:
        import distributed
    except ImportError:
        raise InputError('--cluster needs Dask: pip install "eigenmesh[cluster]"') from None
    try:
        client = distributed.Client(options.cluster, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {options.cluster}: {error}") from None

    def submit(task: bytes) -> Future[Attempt]:
        def pass_on(remote: distributed.Future) -> None:
            try:
                local.set_result(remote.result())
            except distributed.KilledWorker:
                local.set_result(Attempt(Answer(error="every cluster worker that took this file died")))
            except Exception as error:
                local.set_exception(CannotStart(f"the cluster cannot do the work: {error!r}"))
            remote.release()

        local: Future[Attempt] = Future()
        remote = client.submit(_on_worker, task, options.time_limit, options.memory_limit, pure=False)
        remote.add_done_callback(pass_on)
        return local

    with client:
        if not client.nthreads():
            say(f"Waiting for a worker to join {options.cluster}")
        yield submit


def _on_worker(task: bytes, seconds: float, gigabytes: float) -> Attempt:
    """Dask cannot stop a running task, but marks it once its client has cancelled it or died."""
    from distributed import get_worker

    worker = get_worker()
    current = worker.state.tasks[worker.get_current_task()]
    limits = Limits(seconds, gigabytes * 1e9 or machine.usable_memory(), threads=1, on_cluster=True)
    return perform(task, limits, lambda: current.state == "cancelled")
