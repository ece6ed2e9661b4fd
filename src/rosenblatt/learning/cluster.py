"""Reaching a Dask cluster and giving it tasks, without ever waiting on it endlessly."""

import logging
import os
import pkgutil
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing import resource_tracker
from typing import Any, TypeVar

import dask
import distributed
from distributed import Client, Future

from rosenblatt import __version__
from rosenblatt.common.messages import hint
from rosenblatt.errors import InputError

SECONDS_TO_CONNECT = 10
SECONDS_WITHOUT_WORKERS = 60

# One task of a fold merges this many values.
_FAN_IN = 8
_LOOPBACK = "127.0.0.1"

Value = TypeVar("Value")


def current_client() -> Client:
    try:
        return distributed.get_client()
    except ValueError:
        raise InputError(
            "There is no Dask client. Make one first: distributed.Client(ADDRESS), or Client() "
            "for a cluster on this machine."
        ) from None


@contextmanager
def connected(address: str, max_workers: int) -> Iterator[Client]:
    """A client of the scheduler at ``address``, or of a new cluster if that is ``local``."""
    with ExitStack() as stack:
        target: str | distributed.LocalCluster = address
        if address == "local":
            target = stack.enter_context(_local_cluster(max_workers))
        try:
            client = Client(target, timeout=SECONDS_TO_CONNECT)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({error}). ",
                hint("Give {scheduler} the address that 'dask scheduler' prints, or local."),
            ) from None
        yield stack.enter_context(client)


@contextmanager
def _local_cluster(max_workers: int) -> Iterator[distributed.LocalCluster]:
    """A cluster on this machine, with every port on loopback.

    Each worker is a process with one thread, since parsing holds the GIL.
    """
    from dask.system import CPU_COUNT

    _start_resource_tracker()
    options = {
        # A worker that pauses near its share of the memory might never go on.
        "distributed.worker.memory.pause": False,
        "distributed.worker.profile.enabled": False,
    }
    with (
        dask.config.set(options),
        distributed.LocalCluster(
            n_workers=min(CPU_COUNT, max_workers),
            threads_per_worker=1,
            host=_LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
            worker_dashboard_address=None,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def _start_resource_tracker() -> None:
    """Start multiprocessing's resource tracker with its warnings off.

    After Ctrl-C it frees the workers' semaphores, and would otherwise warn of a leak.
    """
    if os.name == "posix":
        sys.warnoptions.append("ignore:resource_tracker")  # a child Python inherits this
        try:
            resource_tracker.ensure_running()
        finally:
            sys.warnoptions.pop()


class Cluster:
    """The few things that training asks of a client."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._check_installed()

    def submit(self, work: Callable[..., object], *arguments: object) -> Future:
        """Start one task. An argument that is a future is replaced by its value."""
        return self.client.submit(work, *arguments, pure=False)

    def map(self, work: Callable[..., object], calls: Iterable[Sequence[object]]) -> list[Future]:
        """Start a task for each call's arguments. This is faster than one ``submit`` for each."""
        return self.client.map(work, *zip(*calls, strict=True), pure=False)

    def share(self, value: object) -> Future:
        """Send a value once, for many tasks. Unlike a scattered one, it outlives any worker."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.submit(_Parcel(value).open)

    def fold(self, merge: Callable[..., object], futures: Sequence[Future]) -> Future:
        """Merge the futures' values on the workers, as ``folded`` does."""
        return folded(partial(self.submit, merge), futures)

    def by_thread(self, futures: Sequence[Future]) -> list[list[int]]:
        """The futures' indices, in a group for each thread of the workers that hold them now."""
        holders = self.client.who_has(futures)
        threads = self.client.nthreads()
        indices_by_worker: dict[str, list[int]] = {}
        for index, future in enumerate(futures):
            worker = min(holders.get(future.key, ()), default="")
            indices_by_worker.setdefault(worker, []).append(index)
        groups = []
        for worker, indices in indices_by_worker.items():
            n_groups = min(threads.get(worker, 1), len(indices))
            groups += [indices[k::n_groups] for k in range(n_groups)]
        return groups

    def result(self, future: Future) -> Any:
        return self.results([future])[0]

    def results(self, futures: Sequence[Future]) -> list[Any]:
        """Fetch the values. If tasks failed, the error of the first in this order is raised."""
        for future in futures:
            self.wait(future)
        with _explaining_failures():
            return self.client.gather(list(futures))

    def wait(self, future: Future) -> None:
        """Wait for a task and raise any error of it, but leave its value on the worker."""
        with _explaining_failures():
            self._wait_while_workers_remain(future)
            if future.status in ("error", "cancelled"):
                future.result()

    def _wait_while_workers_remain(self, future: Future) -> None:
        last_seen = time.monotonic()
        while not future.done():
            try:
                distributed.wait(future, timeout=1)
            except TimeoutError:
                if future.done() or self.client.nthreads():
                    last_seen = time.monotonic()
                elif time.monotonic() - last_seen > SECONDS_WITHOUT_WORKERS:
                    address = self.client.scheduler.address
                    raise InputError(
                        f"The cluster has had no worker for {SECONDS_WITHOUT_WORKERS} seconds. "
                        f"Start one with: dask worker {address}"
                    ) from None

    def _check_installed(self) -> None:
        """Check that all have this version. Otherwise it would show as a failure to unpickle."""
        name = "rosenblatt:__version__"
        versions = self.client.run(pkgutil.resolve_name, name, on_error="return")
        try:
            versions["the scheduler"] = self.client.run_on_scheduler(pkgutil.resolve_name, name)
        except ImportError as error:
            versions["the scheduler"] = error
        for place, version in versions.items():
            has_just_left = isinstance(version, OSError)
            if version != __version__ and not has_just_left:
                found = f"version {version}" if isinstance(version, str) else "none"
                raise InputError(
                    f"The scheduler and every worker need rosenblatt {__version__}, and {place} "
                    f"has {found}. Install it there."
                )


def folded(merge: Callable[..., Value], values: Sequence[Value]) -> Value:
    """Merge values a few at a time, in a tree whose shape depends only on their number."""
    while len(values) > 1:
        values = [merge(*values[at : at + _FAN_IN]) for at in range(0, len(values), _FAN_IN)]
    return values[0]


@contextmanager
def _explaining_failures() -> Iterator[None]:
    """Turn Dask's errors about lost workers and data into ones that say what to do."""
    try:
        yield
    except distributed.KilledWorker as error:
        raise InputError(
            f"Several workers died running one task, the last at {error.last_worker.address}. "
            "They may have too little memory: use smaller parts, or more workers."
        ) from None
    except (distributed.CancelledError, distributed.comm.CommClosedError) as error:
        raise InputError(f"The cluster, or data that it held, was lost: {error}") from None


class _Parcel:
    """Hides a value from Dask, which would search it for futures."""

    def __init__(self, value: object) -> None:
        self._value = value

    def open(self) -> object:
        return self._value
