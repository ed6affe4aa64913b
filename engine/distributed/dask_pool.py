"""A worker pool on a Dask cluster.

Dask places and reads the partitions. Each Dask worker then gets one actor, which keeps its rows and
their scores. After the loss of a worker, all the partitions are read again by those that remain.

A tree takes up to twenty calls, and an actor's own calls would cost more than the work. So each
actor is called over one connection that stays open, with Dask's own port and encryption.
"""

import asyncio
import pickle
import zlib
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterator
from contextlib import closing, contextmanager, suppress
from types import MethodType
from typing import Any

import numpy as np

from engine import progress
from engine.distributed.array_store import ArrayStore
from engine.distributed.pool import READING_SHARE, Result, WorkerLostError, WorkerPool, retrying
from engine.distributed.worker import EncodedBatch, Worker
from engine.errors import InputError

_POLL_SECONDS = 0.5
# How long a cluster without workers gets to start one, as it does in place of a lost one.
_NEW_WORKER_SECONDS = 30
# A smaller buffer is sent faster inside its message than after it.
_LEAST_FRAME_BYTES = 2**15
# The name under which a Dask worker accepts a connection to one of our actors.
_OPERATION = "tree_explorer_calls"


def import_dask() -> Any:
    """Return `dask` with `dask.array` and `dask.distributed`. It is optional and slow to load."""
    try:
        import dask.array
        import dask.distributed
    except ImportError as error:
        message = 'This needs Dask. In the project’s folder: pip install ".[dask]"'
        raise InputError(message) from error
    return dask


def _checksum(batches: list[EncodedBatch]) -> int:
    value = 0
    for rows, _ in batches:
        for array in (rows.features, rows.target, rows.weights):
            value = zlib.crc32(np.ravel(array, "K").data, value)
    return value


class _Actor:
    """Holds a `Worker` on a Dask worker, which Dask then keeps running."""

    def __init__(self, partitions: dict[int, list[EncodedBatch]], n_jobs: int | None) -> None:
        self._worker = Worker(ArrayStore(), n_jobs)
        self._checksums = {number: _checksum(batches) for number, batches in partitions.items()}
        for number, batches in partitions.items():
            self._worker.add_partition(number, batches)
        host = import_dask().distributed.get_worker()
        host.handlers[_OPERATION] = MethodType(_answer_calls, host)

    def checksums(self) -> dict[int, int]:
        """Return each partition's checksum, which shows whether a second reading is the same."""
        return self._checksums

    def answer(self, request: bytes) -> list[Any]:
        """Call a method of the worker. The request and the result are pickled, as Dask's are.

        The result's arrays follow its pickle as buffers, which spares copying them.
        """
        method, arguments = pickle.loads(request)
        buffers: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(method(self._worker, *arguments), 5, buffer_callback=buffers.append)
        return [rest, *(buffer.raw() for buffer in buffers)]


async def _answer_calls(host: Any, comm: Any, key: str) -> None:
    """Answer a connection's calls to an actor until it closes. Dask replies with any error."""
    from distributed.comm import CommClosedError
    from distributed.protocol import to_serialize

    if (actor := host.state.actors.get(key)) is None:
        raise WorkerLostError
    with suppress(CommClosedError):
        while True:
            request = await comm.read()
            result = await host.loop.run_in_executor(host.executors["actor"], actor.answer, request)
            await comm.write(
                [part if len(part) < _LEAST_FRAME_BYTES else to_serialize(part) for part in result]
            )


class _DaskPool:
    """A pool of one actor on each Dask worker that has rows."""

    def __init__(
        self, client: Any, submit_reading: Callable[[], list[Any]], n_jobs: int | None
    ) -> None:
        self._client = client
        self._submit_reading = submit_reading
        self._n_jobs = n_jobs
        self._actor_futures: dict[str, Any] = {}  # by the address of their Dask worker
        self._connections: list[Any] = []
        self._checksums: dict[int, int] = {}

    def restart(self) -> None:
        """Read the partitions, and give each to an actor on the Dask worker that has it.

        Until they are all read, Dask computes a lost one again. They are then released.
        """
        self.close()
        futures = self._submit_reading()
        try:
            with progress.portion(0, 0 if self._checksums else READING_SHARE):
                _wait_for_partitions(self._client, futures)
            actors = self._start_actors(futures)
        finally:
            for future in futures:
                future.release()
        answers = [self._wait_for(actor.checksums()) for actor in actors]
        checksums = {number: value for answer in answers for number, value in answer.items()}
        if checksums != (self._checksums or checksums):
            raise InputError(
                "A worker was lost, and the rows were not the same when they were read again. "
                "Give any random step that makes them a seed, or write them to files first."
            )
        self._checksums = checksums
        self._run(self._connect())

    def _start_actors(self, futures: list[Any]) -> list[Any]:
        locations, threads = self._client.who_has(futures), self._client.nthreads()
        by_address = defaultdict[str, dict[int, Any]](dict)
        for number, future in enumerate(futures):
            if not locations.get(future.key):
                raise WorkerLostError
            by_address[locations[future.key][0]][number] = future
        for address, partitions in by_address.items():
            arguments = _Actor, partitions, self._n_jobs or threads.get(address)
            self._actor_futures[address] = self._client.submit(
                *arguments, actor=True, workers=[address], pure=False
            )
        return list(map(self._wait_for, self._actor_futures.values()))

    async def _connect(self) -> None:
        from distributed.comm import connect

        security = self._client.security.get_connection_args("client")
        for address, future in self._actor_futures.items():
            self._connections.append(connection := await connect(address, **security))
            await connection.write({"op": _OPERATION, "key": future.key})

    def close(self) -> None:
        """End the actors, which frees their rows."""
        while self._connections:
            self._client.loop.add_callback(self._connections.pop().abort)
        futures, self._actor_futures = list(self._actor_futures.values()), {}
        with suppress(OSError):  # the scheduler itself may have gone
            self._client.cancel(futures, force=True)

    def call(self, method: Callable[..., Result], *arguments: Any) -> list[Result]:
        from distributed.protocol.pickle import dumps  # which also takes a user's own functions

        replies = self._run(self._exchange(dumps((method, arguments))))
        return [pickle.loads(rest, buffers=buffers) for rest, *buffers in replies]

    async def _exchange(self, request: bytes) -> list[Any]:
        from distributed.core import clean_exception

        for connection in (connections := self._connections.copy()):
            await connection.write(request)
        replies = [await connection.read() for connection in connections]
        for reply in replies:
            if isinstance(reply, dict):
                raise clean_exception(**reply)[1] or WorkerLostError()
        return replies

    def _run(self, work: Coroutine[Any, Any, Any]) -> Any:
        """Run a coroutine on the client's event loop, and return its result."""
        future = asyncio.run_coroutine_threadsafe(work, self._client.loop.asyncio_loop)
        try:
            return self._wait_for(future)
        finally:
            future.cancel()

    def _wait_for(self, future: Any) -> Any:
        """Return a future's result, checking meanwhile that no worker has gone."""
        distributed = import_dask().distributed
        while True:
            try:
                with suppress(TimeoutError):
                    return future.result(_POLL_SECONDS)
            except Exception as error:
                is_cut_off = isinstance(
                    error, OSError | distributed.KilledWorker | distributed.CancelledError
                )
                if is_cut_off or self._has_lost_a_worker():
                    raise WorkerLostError from error
                raise
            if self._has_lost_a_worker():
                raise WorkerLostError

    def _has_lost_a_worker(self) -> bool:
        return not self._actor_futures.keys() <= self._client.nthreads().keys()


@contextmanager
def open_dask_pool(
    client: Any, submit_reading: Callable[[], list[Any]], n_jobs: int | None
) -> Iterator[WorkerPool]:
    """Yield a pool. `submit_reading` returns a future of each partition's encoded batches."""
    with closing(_DaskPool(client, submit_reading, n_jobs)) as pool:
        retrying(pool.restart, lambda: None)
        yield pool


def _wait_for_partitions(client: Any, futures: list[Any]) -> None:
    """Report progress until every partition is read, and raise the error of any that failed."""
    distributed = import_dask().distributed
    while not all(future.done() for future in futures):
        try:
            client.wait_for_workers(1, _NEW_WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError("The cluster has no workers. Start some, and fit again.") from error
        with suppress(TimeoutError):
            distributed.wait(futures, _POLL_SECONDS)
        progress.report(sum(future.done() for future in futures) / len(futures))
        if any(future.status == "error" for future in futures):
            break
    for future in futures:
        if future.status == "cancelled":
            raise WorkerLostError
        if future.status == "error":
            cause = future.exception()
            raise WorkerLostError() if isinstance(cause, distributed.KilledWorker) else cause
