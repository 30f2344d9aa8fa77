"""The same tasks on a Dask cluster. Each thread of a worker looks after one child Blender, as it would here."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from ...core.errors import InputError
from ..processes.child import CannotStart, Limits, Reply, perform
from ..processes.entry import PACKAGE
from .options import RunOptions
from .runner import Submit, usable_memory


@contextmanager
def on_cluster(options: RunOptions) -> Iterator[Submit]:
    """A way to submit requests to the scheduler. Leaving cancels those that remain."""
    if PACKAGE != "eigenmesh":  # Workers import `work` by this name.
        raise InputError('--cluster needs the `eigenmesh` command: pip install "eigenmesh[cluster]"')
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError('--cluster needs Dask: pip install "eigenmesh[cluster]"') from None
    try:
        client = Client(options.cluster, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {options.cluster}: {error}") from None

    def submit(request: tuple[Any, ...]) -> Future[Reply]:
        def pass_on(remote: Any) -> None:
            try:
                local.set_result(Reply(*remote.result()))
            except KilledWorker:
                local.set_result(Reply(error="every cluster worker that took this file died"))
            except Exception as error:
                local.set_exception(CannotStart(f"the cluster cannot do the work: {error!r}"))
            remote.release()

        local: Future[Reply] = Future()
        client.submit(work, request, options.time_limit, options.memory_limit, pure=False).add_done_callback(pass_on)
        return local

    with client:
        if not client.nthreads():
            print(f"Waiting for a worker to join {options.cluster}", flush=True)
        yield submit


def work(request: tuple[Any, ...], seconds: float, gigabytes: float) -> tuple[Any, ...]:
    """Runs on a worker. Dask cannot stop a running task, but marks it once its client has cancelled it or died."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    limits = Limits(seconds, gigabytes * 1e9 or usable_memory(), threads=1, on_cluster=True)
    return tuple(perform(request, limits, lambda: task.state == "cancelled"))
