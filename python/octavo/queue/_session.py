"""One opening of a queue: the thread and the event loop on which an executor does its work."""

import asyncio
import concurrent.futures
import operator
import threading
import zlib
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from octavo._errors import Error
from octavo.queue._cluster import Cluster
from octavo.queue._futures import Courier, Waiter
from octavo.queue._lane import Lane, key_bytes
from octavo.queue._link import Signal, Tasks
from octavo.queue._progress import ProgressBar
from octavo.queue._settings import Options, Settings, Stats
from octavo.queue.utils import logger

_T = TypeVar("_T")
_TICK_S = 0.5
_TASKS_PER_TURN = 256  # That go to one shard before the next gets any.


class Session:
    def __init__(
        self, settings: Settings, security: dict[str, Any], *, keep_results: bool, progress: bool
    ) -> None:
        self.settings = settings
        self.keep_results = keep_results
        self.lock = threading.Condition()  # Over the lanes' tasks and waiters, and `error`.
        self.error: Error | None = None  # Why the session has ended.
        self.left_work = False  # It ended with tasks unfinished.
        self.loop = asyncio.new_event_loop()
        self.tasks = Tasks(self.end)
        self.settled = Signal()
        self.courier = Courier()
        self.lanes = [Lane(self, index) for index in range(settings.shards)]
        self.cluster = Cluster(self, security)
        self.ended: concurrent.futures.Future[None] = concurrent.futures.Future()
        self._submitted = 0
        self._must_end = asyncio.Event()
        self._bar = ProgressBar() if progress else None
        threading.Thread(target=self._serve, name="octavo-queue", daemon=True).start()

    # For any thread.

    def run(self, work: Coroutine[Any, Any, _T], timeout: float | None = None) -> _T:
        """Waits for `work` on the loop. Raises the session's error if that ends first."""
        with self.lock:
            if self.error is not None:
                work.close()
                self.raise_if_ended()
            result = asyncio.run_coroutine_threadsafe(work, self.loop)
        try:
            either: list[concurrent.futures.Future[Any]] = [result, self.ended]
            concurrent.futures.wait(either, timeout, concurrent.futures.FIRST_COMPLETED)
            if not result.done() or result.cancelled():
                self.raise_if_ended()
            return result.result(0)
        finally:
            with suppress(RuntimeError):  # The loop is closed.
                result.cancel()

    def spawn(self, work: Callable[[], Coroutine[Any, Any, Any]]) -> None:
        """Starts `work` on the loop, if that still runs."""
        with suppress(RuntimeError):
            self.loop.call_soon_threadsafe(lambda: self.error or self.tasks.start(work()))

    def raise_if_ended(self) -> None:
        if self.error is not None:
            raise Error(*self.error.args)

    def wait_until(self, condition: Callable[[], object], timeout: float | None = None) -> None:
        """With the lock held."""
        if not self.lock.wait_for(lambda: condition() or self.error, timeout):
            raise concurrent.futures.TimeoutError
        if not condition():
            self.raise_if_ended()

    def end(self, reason: BaseException) -> None:
        """Stops all work, and gives `reason` to everybody who waits. The first reason stands."""
        if not isinstance(reason, Error):
            logger.error("The executor failed", exc_info=reason)
            reason = Error("crashed", f"the executor failed: {reason!r}")
        with self.lock:
            if self.error is not None:
                return
            self.error = reason
            self.left_work = bool(self.awaited() or self.stats().pending)
            for lane in self.lanes:
                self.courier.deliver(lane.waiters.abandon(reason))
            self.lock.notify_all()
            self.loop.call_soon_threadsafe(self._must_end.set)

    def lane_for(self, options: Options, tasks: int = 1) -> Lane:
        """With the lock held."""
        turn = zlib.crc32(key_bytes(options)) if options.key else self._submitted // _TASKS_PER_TURN
        self._submitted += min(tasks, _TASKS_PER_TURN)
        return self.lanes[turn % len(self.lanes)]

    def enqueue(self, function: bytes, payload: bytes, options: Options, waiter: Waiter) -> Lane:
        """With the lock held."""
        self.raise_if_ended()
        lane = self.lane_for(options)
        waiter.number = lane.add(function, [payload], options)
        lane.waiters.add(waiter)
        return lane

    def awaited(self) -> int:
        return sum(lane.waiters.count for lane in self.lanes)

    def stats(self) -> Stats:
        """As last heard."""
        return Stats(*map(sum, zip(*(lane.stats for lane in self.lanes), strict=True)))

    def id_of(self, lane: Lane, number: int) -> int:
        return number * len(self.lanes) + lane.index

    def locate(self, ids: Iterable[int]) -> dict[Lane, list[int]]:
        """Passes over what cannot be an id."""
        numbers: dict[Lane, list[int]] = {}
        for task in map(operator.index, ids):
            if 0 < task < 1 << 63:
                number, index = divmod(task, len(self.lanes))
                numbers.setdefault(self.lanes[index], []).append(number)
        return numbers

    # For the loop.

    async def start(self, scheduler: str) -> None:
        await self.cluster.start(scheduler)
        for lane in self.lanes:
            self.tasks.start(lane.keep_open())
            self.tasks.start(lane.keep_sending())
        self.tasks.start(self._tick())
        if self.settings.folder is None or self.cluster.has_members():
            await self.count()  # So a damaged folder is reported at once.

    async def seat(self, consumers: int | None, brief: bytes = b"") -> None:
        self.cluster.seat(consumers, brief)

    async def flush(self) -> None:
        await asyncio.gather(*(lane.confirmed(lane.next_number - 1) for lane in self.lanes))

    async def count(self) -> Stats:
        await self.flush()
        await asyncio.gather(*(lane.count() for lane in self.lanes))
        return self.stats()

    async def drain(self) -> None:
        """Until no task is pending, whoever submitted it."""
        rest_s = 0.005
        while True:
            await self.settled.until(lambda: not self.awaited())
            # The shards are not counted at one instant, and a task may put its child behind us.
            submitted = self._submitted
            if not (await self.count()).pending and submitted == self._submitted:
                return
            await asyncio.sleep(rest_s := min(2 * rest_s, 0.1))

    async def cancel_awaited(self) -> None:
        """Starts no more tasks, and cancels the awaited ones that have not started."""
        self.cluster.seat(0)
        with self.lock:
            missing = [(lane, lane.waiters.missing()) for lane in self.lanes]
        for lane, pages in missing:
            for page in pages:
                await lane.cancel(page)

    async def wind_down(self) -> None:
        """Until no task is awaited. Unstarted parts of batches keep coming back for a while."""
        while self.awaited():
            await self.cancel_awaited()
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self.settled.until(lambda: not self.awaited()), 0.05)

    async def _tick(self) -> None:
        counting: dict[Lane, asyncio.Task[Stats]] = {}
        while True:
            for lane in self.lanes:
                if not lane.is_quiet and (lane not in counting or counting[lane].done()):
                    counting[lane] = self.tasks.start(lane.count())
            if counting:
                await asyncio.wait(counting.values(), timeout=_TICK_S)
            stats = self.stats()
            needs_a_worker = any(lane.callers and not lane.place for lane in self.lanes)
            unfinished = max(stats.pending, self.awaited(), needs_a_worker)
            await self.cluster.tell_scheduler(stats, unfinished)
            self.cluster.balance()
            if self._bar is not None:
                self._bar.show(stats, unfinished)
            await asyncio.sleep(_TICK_S)

    def _serve(self) -> None:
        asyncio.set_event_loop(self.loop)
        try:
            self.loop.run_until_complete(self._live())
            if self._bar is not None:
                self._bar.end(self.stats())
        finally:
            self.loop.close()
            self.courier.close()
            self.ended.set_result(None)

    async def _live(self) -> None:
        await self._must_end.wait()
        self.cluster.close()
        while rest := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in rest:
                task.cancel()
            await asyncio.wait(rest, timeout=0.1)
