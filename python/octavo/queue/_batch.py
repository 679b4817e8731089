"""A leased batch, and the threads that run batches."""

import asyncio
import math
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from contextvars import Context, ContextVar
from queue import SimpleQueue
from time import monotonic
from types import CoroutineType
from typing import TYPE_CHECKING, Any

import distributed.worker

from octavo.queue._codec import Function, dump_failure, dump_result
from octavo.queue._futures import Failure
from octavo.queue._shard import Grant, Report

if TYPE_CHECKING:
    from octavo.queue._consumer import Consumer

current_batch: ContextVar["Batch"] = ContextVar("current_batch")
_thread = threading.local()


def _timed_out(seconds: float) -> TimeoutError:
    return TimeoutError(f"the task ran for more than its time-out of {seconds:g} s")


async def _within(seconds: float, work: Coroutine[Any, Any, Any]) -> Any:
    task = asyncio.ensure_future(work)
    await asyncio.wait([task], timeout=seconds or None)
    if task.cancel():
        await asyncio.wait([task])
        raise _timed_out(seconds)
    return task.result()


def _run_coroutine(work: Coroutine[Any, Any, Any], seconds: float) -> Any:
    if not hasattr(_thread, "loop"):
        _thread.loop = asyncio.new_event_loop()
    return _thread.loop.run_until_complete(_within(seconds, work))


class Batch:
    """One thread takes tasks from the front, while the event loop may take back the rest."""

    def __init__(
        self, consumer: "Consumer", token: int, grant: Grant, functions: dict[int, Function]
    ) -> None:
        self.consumer = consumer
        self.token = token
        self.ids = grant.ids  # Without those taken back.
        self.exclusive = grant.exclusive
        self.began_at = self._task_began_at = self.ended_at = monotonic()
        self.unconfirmed_children: list[threading.Event] = []
        self.open_children = 0
        self._functions = [functions[group] for group in grant.groups]
        self.least_timeout = min(it.timeout or math.inf for it in set(self._functions))
        self._unstarted = deque(zip(self._functions, grant.payloads, strict=True))
        self._outcomes: list[bytes | Failure] = []
        self._reported = 0
        self._returned: list[int] = []

    @property
    def finished(self) -> int:
        return len(self._outcomes)

    @property
    def function(self) -> Function:
        """Of the running task."""
        return self._functions[min(self.finished, len(self._functions) - 1)]

    def run(self) -> None:
        current_batch.set(self)
        self.began_at = self._task_began_at = monotonic()
        outcome: bytes | Failure
        while True:
            try:
                function, payload = self._unstarted.popleft()
            except IndexError:
                break
            try:
                value = function.call(payload)
                if type(value) is CoroutineType:
                    value = _run_coroutine(value, function.timeout)
                outcome = dump_result(value)
            except BaseException as failure:
                outcome = Failure(dump_failure(failure))
            while self.unconfirmed_children:  # Else a crash could keep the result and lose them.
                self.unconfirmed_children.pop().wait()
            self._task_began_at = monotonic()
            self._outcomes.append(outcome)
        self.ended_at = monotonic()

    def take_back(self) -> None:
        """Leaves the thread only the task that it has begun."""
        kept = len(self.ids)
        with suppress(IndexError):
            while self._unstarted.pop():
                kept -= 1
        self._returned += self.ids[kept:]
        self.ids = self.ids[:kept]

    def seconds_left(self) -> float | None:
        """Until the time-out of the one task left after take_back."""
        if self.finished == len(self.ids) or not (timeout := self.function.timeout):
            return None
        return self._task_began_at + timeout - monotonic()

    def report(self, *, last: bool) -> Report:
        """All that is new. A task that still runs at the `last` report has timed out."""
        first, outcomes = self._reported, self._outcomes[self._reported :]
        if last and first + len(outcomes) < len(self.ids):
            timeout = self._functions[first + len(outcomes)].timeout
            outcomes.append(Failure(dump_failure(_timed_out(timeout))))
        self._reported += len(outcomes)
        report = Report(self.token, [], [], [], self._returned)
        self._returned = []
        for at, outcome in enumerate(outcomes, first):
            if isinstance(outcome, bytes):
                report.done.append(self.ids[at])
                report.results.append(outcome)
            else:
                report.failed.append((self.ids[at], outcome.cause, self._functions[at].attempts))
        return report


_Work = tuple[Callable[[], None], asyncio.Future[None]]


class Threads:
    """As many as are needed at once. They are daemons, so a stuck task cannot hold the process."""

    def __init__(self, worker: Any) -> None:
        self._worker = worker
        self._loop = asyncio.get_running_loop()
        self._idle: list[SimpleQueue[_Work | None]] = []
        self._closed = False

    def start(self, work: Callable[[], None]) -> asyncio.Future[None]:
        if not self._idle:
            inbox: SimpleQueue[_Work | None] = SimpleQueue()
            self._idle.append(inbox)
            threading.Thread(
                target=self._serve, args=(inbox,), name="octavo-task", daemon=True
            ).start()
        done = self._loop.create_future()
        self._idle.pop().put((work, done))
        return done

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().put(None)

    def _serve(self, inbox: SimpleQueue[_Work | None]) -> None:
        # Dask's get_worker() looks in one place or the other, by its version.
        context, internals = Context(), vars(distributed.worker)
        internals["thread_state"].execution_state = {"worker": self._worker}
        if "_worker_cvar" in internals:
            context.run(internals["_worker_cvar"].set, self._worker)
        with suppress(RuntimeError):  # The worker's loop is closed.
            while job := inbox.get():
                try:
                    context.copy().run(job[0])
                finally:
                    self._loop.call_soon_threadsafe(self._on_end, inbox, job[1])
        if hasattr(_thread, "loop"):
            _thread.loop.close()

    def _on_end(self, inbox: SimpleQueue[_Work | None], done: asyncio.Future[None]) -> None:
        done.set_result(None)
        if self._closed or len(self._idle) >= 2 * self._worker.state.nthreads:
            inbox.put(None)
        else:
            self._idle.append(inbox)
