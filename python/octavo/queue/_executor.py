"""The queue as a concurrent.futures.Executor."""

import atexit
import concurrent.futures
import os
import pickle
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from dask.system import CPU_COUNT
from distributed import Client, LocalCluster
from distributed.deploy.cluster import Cluster

from octavo._errors import ArgumentError, Error
from octavo._native import queue as native
from octavo.queue._lane import Lane
from octavo.queue._plugins import install
from octavo.queue._session import Session
from octavo.queue._settings import LONGEST_S, Options, Settings, Stats, require
from octavo.queue._submitter import Future, Intake, Submitter

_WORKERS_PER_SHARD = 16
_LAST_FLUSH_S = 10  # At Ctrl-C and at the program's exit.


class DeadLetter(NamedTuple):
    id: int
    function: str
    key: str | None
    failures: int
    traceback: str


class _SteadyCluster(LocalCluster):
    def _update_worker_status(self, op: str, msg: Any) -> None:
        """LocalCluster gives up for good on a worker that is down 15 s after an earlier death."""
        Cluster._update_worker_status(self, op, msg)


def _local_client(stack: ExitStack) -> Any:
    cluster = _SteadyCluster(  # type: ignore[no-untyped-call]
        n_workers=CPU_COUNT,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    return stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))


class Executor(Submitter):
    """Runs calls on a Dask cluster, and keeps them in `folder` until they have ended.

    `submit` returns before the sync. A task is confirmed once `flush` or `shutdown` returns, or
    its future finishes. Without a folder nothing is stored; without a client a local cluster is
    started. Times are in seconds.
    """

    _consumes_at_once = True

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        client: Any = None,
        retries: int = 0,
        backoff: float = 1,
        timeout: float | None = None,
        lease: float = 60,
        max_pending: int | None = None,
        keep_results: bool = True,
        shards: int | None = None,
        progress: bool = False,
    ) -> None:
        defaults = Options(retries, timeout)
        require("backoff", backoff, 0, LONGEST_S)
        require("lease", lease, 0.1, LONGEST_S)
        if max_pending is not None:
            require("max_pending", max_pending, 1, 10**18, whole=True)
        if shards is not None:
            require("shards", shards, 1, native.max_shards, whole=True)
        if client is not None and (not isinstance(client, Client) or client.asynchronous):
            raise ArgumentError("invalid_argument", "queue: client must be a blocking Dask Client")
        if folder is not None and not os.fspath(folder):
            raise ArgumentError("invalid_argument", "queue: the folder's name is empty")
        path = None if folder is None else str(Path(folder).absolute())

        with ExitStack() as stack:
            client = client or _local_client(stack)
            install(client)
            session_number = 1
            if path is None:
                shards = 1
            else:
                shards = shards or min(len(client.nthreads()) // _WORKERS_PER_SHARD, 16) or 1
                shards, session_number = native.open_folder(path, shards)
            settings = Settings(
                uuid.uuid4().hex, path, shards, session_number, lease, backoff, defaults
            )
            session = Session(
                settings, client.connection_args, keep_results=keep_results, progress=progress
            )
            stack.callback(session.ended.result)
            stack.callback(session.end, Error("cancelled", "the executor is closed"))
            session.run(session.start(client.scheduler.address))
            if self._consumes_at_once:
                session.run(session.seat(None))
            self._resources = stack.pop_all()
        super().__init__(Intake(session, max_pending), defaults)
        self._closing = threading.Lock()
        self._is_cancelling = False
        self._is_released = False
        atexit.register(self._leave)

    def options(
        self,
        *,
        retries: int | None = None,
        timeout: float | None = None,
        delay: float = 0,
        priority: int = 0,
        key: str | None = None,
    ) -> Submitter:
        """An executor whose `submit` and `map` put tasks with these options in this queue."""
        options = replace(
            self._options,
            retries=self._options.retries if retries is None else retries,
            timeout=self._options.timeout if timeout is None else timeout,
            delay=delay,
            priority=priority,
            key=key,
        )
        return Submitter(self._intake, options)

    def flush(self) -> None:
        """Returns once every task submitted so far is synced."""
        self._session.run(self._session.flush())

    def join(self, timeout: float | None = None) -> None:
        """Returns once every task in the queue is done or dead, whoever submitted it."""
        self._session.run(self._session.drain(), timeout)
        self._session.courier.catch_up()

    def stats(self) -> Stats:
        """The confirmed tasks by state, after a flush. Once closed, the last counts heard."""
        if self._session.ended.done():
            return self._session.stats()
        return self._session.run(self._session.count())

    def future(self, id: int) -> Future:
        """A new future for a task, even of an earlier executor. KeyError if there is none."""
        self.flush()
        for lane, numbers in self._session.locate([id]).items():
            if self._session.run(lane.call("has", *numbers)):
                future = Future(self._session)
                future.lane, future.number = lane, numbers[0]
                with self._session.lock:
                    self._session.raise_if_ended()
                    lane.waiters.add(future)
                self._session.run(lane.recall(numbers))
                self._session.courier.catch_up()
                return future
        raise KeyError(f"the queue holds no task {id}")

    def results(self) -> Iterator[tuple[int, Any]]:
        """The id and the result of each task that is done by now, and not forgotten."""
        for lane, page in self._pages("results"):
            for number, _, result, _, _ in page:
                yield self._session.id_of(lane, number), pickle.loads(result)

    def dead_letters(self) -> list[DeadLetter]:
        return [
            DeadLetter(
                self._session.id_of(lane, number),
                function,
                key.decode(errors="surrogatepass") or None,
                failures,
                cause.partition(b"\0")[0].decode(),
            )
            for lane, page in self._pages("dead_letters")
            for number, key, cause, failures, function in page
        ]

    def retry(self, ids: Iterable[int] | None = None) -> int:
        """Gives these dead letters, or all, their attempts anew. Returns how many there were."""
        if ids is None:
            ids = [letter.id for letter in self.dead_letters()]
        places = self._session.locate(ids).items()
        return sum(self._session.run(lane.change("retry", numbers)) for lane, numbers in places)

    def forget(self, ids: Iterable[int] | None = None) -> None:
        """Removes these results and dead letters, or all results, and frees their keys."""
        session = self._session
        places: Iterable[tuple[Lane, list[int]]]
        if ids is None:
            places = ((lane, [task[0] for task in page]) for lane, page in self._pages("results"))
        else:
            places = session.locate(ids).items()
        for lane, numbers in places:
            session.run(lane.forget(numbers))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Confirms all tasks, and closes the executor once the queue is empty.

        `cancel_futures` cancels this executor's unstarted tasks and waits only for its running
        ones. Tasks of earlier executors then stay in the folder.
        """
        session = self._session
        self._refuse_tasks()
        self._is_cancelling |= cancel_futures
        try:
            if cancel_futures:
                session.run(session.cancel_awaited())
            self.flush()
            if not wait:
                # The program's exit waits only for tasks that no folder would keep.
                is_durable = session.settings.folder is not None
                threading.Thread(target=self._shut_down_quietly, daemon=is_durable).start()
                return
            session.run(session.wind_down() if self._is_cancelling else session.drain())
        except Error as failure:
            if failure.code != "cancelled" and session.left_work:
                self._release()
                raise
        self._release()

    def close(self) -> None:
        """Confirms all tasks and stops at once. Unfinished tasks stay in the folder."""
        self._close(None)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                self.shutdown()
            elif issubclass(kind, Exception):
                with suppress(Error):  # It would hide the first.
                    self.shutdown()
        finally:
            self._leave()

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Executor stays in its process; in a task, call get_executor()")

    def _pages(self, kind: str) -> Iterator[tuple[Lane, list[Any]]]:
        for lane in self._session.lanes:
            after = 0
            while page := self._session.run(lane.call(kind, after)):
                yield lane, page
                after = page[-1][0]

    def _refuse_tasks(self) -> None:
        with self._session.lock:
            self._intake.is_open = False
            self._session.lock.notify_all()

    def _shut_down_quietly(self) -> None:
        with suppress(Error):  # The futures carry it.
            self.shutdown()

    def _close(self, timeout: float | None) -> None:
        if self._is_released:
            return
        self._refuse_tasks()
        try:
            if any(lane.has_unconfirmed() for lane in self._session.lanes):
                self._session.run(self._session.flush(), timeout)
        finally:
            self._release()

    def _leave(self) -> None:
        with suppress(Error, concurrent.futures.TimeoutError):
            self._close(_LAST_FLUSH_S)

    def _release(self) -> None:
        with self._closing:
            self._is_released = True
            atexit.unregister(self._leave)
            self._resources.close()
        self._session.courier.catch_up()
