"""Reaching a cluster, and waiting on it without waiting for ever."""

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
from typing import Any

import dask
import distributed
from distributed import Client, Future

from rosenblatt import __version__
from rosenblatt.common.messages import hint
from rosenblatt.errors import InputError

SECONDS_TO_CONNECT = 10
SECONDS_WITHOUT_WORKERS = 60

_FAN_IN = 8
_LOOPBACK = "127.0.0.1"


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
        target = stack.enter_context(_local(max_workers)) if address == "local" else address
        try:
            client = Client(target, timeout=SECONDS_TO_CONNECT)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({error}). ",
                hint("Give {scheduler} the address that 'dask scheduler' prints, or local."),
            ) from None
        yield stack.enter_context(client)


@contextmanager
def _local(max_workers: int) -> Iterator[Any]:
    """A process a worker, since parsing holds the GIL. Every port is on loopback."""
    from dask.system import CPU_COUNT

    _start_resource_tracker()
    # A worker that pauses near its share of the memory might never go on.
    quiet = {"distributed.worker.memory.pause": False, "distributed.worker.profile.enabled": False}
    with (
        dask.config.set(quiet),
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
    """Start it quiet. After Ctrl-C it frees the workers' semaphores, and would warn of a leak."""
    if os.name == "posix":
        sys.warnoptions.append("ignore:resource_tracker")  # a child Python is given these
        try:
            resource_tracker.ensure_running()
        finally:
            sys.warnoptions.pop()


class Cluster:
    """The few things that training asks of a client."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._check_installed()

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Future:
        return self.client.submit(work, *arguments, pure=False)

    def map(self, work: Callable[..., Any], calls: Iterable[Sequence[Any]]) -> list[Future]:
        """A task for each call's arguments. The scheduler takes them faster all at once."""
        return self.client.map(work, *zip(*calls, strict=True), pure=False)

    def share(self, value: Any) -> Future:
        """Send a value once, for many tasks. Unlike a scattered one, it outlives any worker."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.submit(_Parcel(value).open)

    def fold(self, merge: Callable[..., Any], futures: Sequence[Future]) -> Future:
        """``merge(*values)`` on the workers, in a tree shaped by their number alone."""
        return folded(partial(self.submit, merge), futures)

    def by_thread(self, futures: Sequence[Future]) -> list[list[int]]:
        """Their places, in a group for each thread of the workers that hold them now."""
        holders, threads = self.client.who_has(futures), self.client.nthreads()
        held: dict[str, list[int]] = {}
        for place, future in enumerate(futures):
            held.setdefault(min(holders.get(future.key, ()), default=""), []).append(place)
        steps = {worker: min(threads.get(worker, 1), len(own)) for worker, own in held.items()}
        return [held[worker][k::step] for worker, step in steps.items() for k in range(step)]

    def result(self, future: Future) -> Any:
        return self.results([future])[0]

    def results(self, futures: Sequence[Future]) -> list[Any]:
        """The values, or the error of the first in order that has one."""
        for future in futures:
            self.wait(future)
        with _explained():
            return self.client.gather(list(futures))

    def wait(self, future: Future) -> None:
        """Until it is done, leaving its value on the worker. Its error is raised."""
        with _explained():
            self._await(future)
            if future.status in ("error", "cancelled"):
                future.result()

    def _await(self, future: Future) -> None:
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
        """Without this, a missing package shows as a failure to unpickle."""
        ask = (pkgutil.resolve_name, "rosenblatt:__version__")
        versions = self.client.run(*ask, on_error="return")
        try:
            versions["the scheduler"] = self.client.run_on_scheduler(*ask)
        except ImportError as error:
            versions["the scheduler"] = error
        for place, version in versions.items():
            if version != __version__ and not isinstance(version, OSError):  # a worker just left
                found = f"version {version}" if isinstance(version, str) else "none"
                raise InputError(
                    f"The scheduler and every worker need rosenblatt {__version__}, and {place} "
                    f"has {found}. Install it there."
                )


def folded(merge: Callable[..., Any], values: Sequence[Any]) -> Any:
    while len(values) > 1:
        values = [merge(*values[at : at + _FAN_IN]) for at in range(0, len(values), _FAN_IN)]
    return values[0]


@contextmanager
def _explained() -> Iterator[None]:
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

    def __init__(self, value: Any) -> None:
        self._value = value

    def open(self) -> Any:
        return self._value
