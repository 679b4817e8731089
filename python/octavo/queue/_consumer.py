"""Leases batches from every shard in turn, runs them on a worker's threads, and reports them."""

import asyncio
import itertools
from collections import deque
from contextlib import suppress
from time import monotonic
from typing import Any

from distributed.core import Status

from octavo._native import queue as native
from octavo.queue._batch import Batch, Threads
from octavo.queue._codec import Function
from octavo.queue._link import Link, Lost, Refused, Signal, Tasks, dial, report_failure
from octavo.queue._nested import Children
from octavo.queue._settings import Place, Plan, Settings
from octavo.queue._shard import Grant, Report

# A batch should take eight times the wait for its lease, so that a slow shard gets fewer requests.
_SHORTEST_BATCH_S = 0.05
_LONGEST_BATCH_S = 0.5
_OVERRUN = 4  # A batch that takes so many times too long gives its unstarted tasks back.
_AHEAD_S = 0.2  # The longest that a leased batch waits for a thread.
_MAX_BATCH = 8192
_MAX_FUNCTIONS = 16  # Kept unpickled, for each shard.


class _Source:
    """A consumer's way to one shard, wherever that is."""

    def __init__(self) -> None:
        self.place: Place | None = None
        self.following: asyncio.Task[None] | None = None
        self.link: Link | None = None
        self.may_have_work = False
        self.functions: dict[int, Function] = {}  # By group, whose numbers last as long as a link.


class Consumer:
    """Lives as long as its link to the executor."""

    def __init__(self, worker: Any, settings: Settings, holder: int, executor: Link) -> None:
        self.settings = settings
        self.plan = Plan([], range(0), b"")
        self.crew: Any = None  # A ConsumerPool's objects on this worker.
        self.changed = Signal()
        self._worker = worker
        self._nthreads: int = worker.state.nthreads
        self._executor = executor
        self._tokens = (
            holder << native.token_holder_shift | number % (1 << native.token_holder_shift)
            for number in itertools.count()
        )
        self._tasks = Tasks(lambda bug: self._tasks.start(report_failure(executor, bug)))
        self.children = Children(executor, self._tasks, self.changed)
        self._threads = Threads(worker)
        self._sources = [_Source() for _ in range(settings.shards)]
        self._turns = deque(self._sources)
        self._held: dict[Batch, _Source] = {}  # Until their last report is confirmed.
        self._running: set[Batch] = set()
        self._batch_size = 1
        self._task_s = 0.0  # How long tasks have taken lately.
        self._lease_wait_s = 0.0
        executor.handlers.update(plan=self._follow, pulse=self._pulse)
        self._tasks.start(self._feed())
        self._tasks.start(self._renew())

    async def leave(self) -> None:
        """The worker is closing in good order, which is no task's fault."""
        self.plan = self.plan._replace(seats=range(0))
        with suppress(Lost):
            await self._executor.ask(2, "leaving")

    def stop(self) -> None:
        self._tasks.cancel()
        for batch in self._held:
            batch.take_back()
        self.children.abandon()
        self._threads.close()

    def _pulse(self) -> tuple[bool, float]:
        now = monotonic()
        ages = (now - batch.began_at for batch in self._running)
        return bool(self._held), max([self._task_s, *ages])

    def _follow(self, plan: Plan) -> None:
        self.plan = plan
        for index, (source, place) in enumerate(zip(self._sources, plan.places, strict=True)):
            if place != source.place:
                if source.following is not None:
                    source.following.cancel()
                source.place = place
                source.following = place and self._tasks.start(self._stay_linked(index, place))
        self.changed.notify()

    async def _stay_linked(self, index: int, place: Place) -> None:
        source = self._sources[index]

        def wake() -> None:
            source.may_have_work = True
            self.changed.notify()

        for failures in itertools.count():
            with suppress(Lost, Refused):
                source.link = link = await self._reach(index, place)
                source.functions = {}
                link.handlers["wake"] = wake
                wake()
                try:
                    await link.closed.wait()
                finally:
                    source.link = None
                    link.close()
            await asyncio.sleep(min(0.05 * (failures + 1), 1))

    async def _reach(self, index: int, place: Place) -> Link:
        threads = self._nthreads
        if place.address is None:
            await self._executor.call("draw", threads)
            return self._executor
        name = self.settings.name, index, place.opening
        return await dial(place.address, self._worker.connection_args, "draw", name, threads)

    def _busy_threads(self) -> int:
        """A task with unfinished children may be waiting for them, so they get its place."""
        return sum(not batch.open_children for batch in self._running)

    def _has_room(self) -> bool:
        return self._busy_threads() < self._nthreads

    def _may_lease(self) -> bool:
        return bool(self.plan.seats) and not any(
            batch.exclusive and not batch.open_children for batch in self._held
        )

    def _next_source(self) -> _Source | None:
        return next((it for it in self._turns if it.link and it.may_have_work), None)

    async def _feed(self) -> None:
        ahead = False  # The next batch may be leased before there is a thread for it.

        def can_lease() -> bool:
            return bool(self._next_source()) and self._may_lease() and (ahead or self._has_room())

        while True:
            await self.changed.until(can_lease)
            if self._worker.status != Status.running:  # Paused for its memory, or retiring.
                await asyncio.sleep(0.1)
                continue
            source = self._next_source()
            assert source is not None
            self._turns.remove(source)
            self._turns.append(source)
            grant = await self._lease(source)
            if grant is None:
                ahead = False
            elif grant.drain:
                await self.changed.until(lambda: not self._busy_threads())
                self._turns.remove(source)
                self._turns.appendleft(source)
            else:
                ahead = grant.shares_left > 8 and 0 < self._task_s < _AHEAD_S

    async def _lease(self, source: _Source) -> Grant | None:
        """Asks for a batch and starts it. None if that came to nothing."""
        assert source.link is not None
        token, functions = next(self._tokens), source.functions
        source.may_have_work = False
        request = token, self._batch_size, not self._busy_threads(), list(functions)
        asked_at = monotonic()
        try:
            grant: Grant = await source.link.ask(self.settings.lease_s, "lease", *request)
        except Lost:
            self._tasks.start(self._insist(source, "release_all", token))
            return None
        self._lease_wait_s += (monotonic() - asked_at - self._lease_wait_s) / 4
        source.may_have_work |= grant.shares_left > 0 or grant.drain
        if not grant.ids:
            return grant
        functions.update((group, Function(stored)) for group, stored in grant.functions.items())
        batch = Batch(self, token, grant, functions)
        for group in list(functions)[:-_MAX_FUNCTIONS]:
            del functions[group]
        self._held[batch] = source
        if not self._has_room():
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self.changed.until(self._has_room), _AHEAD_S)
        if not (self._has_room() and self.plan.seats):
            batch.take_back()
            self._tasks.start(self._send(batch, batch.report(last=True), last=True))
            return None
        self._running.add(batch)
        self._tasks.start(self._see_through(batch, self._threads.start(batch.run)))
        return grant

    async def _see_through(self, batch: Batch, ended: asyncio.Future[None]) -> None:
        patience_s = min(_OVERRUN * self._batch_s(), max(batch.least_timeout, _SHORTEST_BATCH_S))
        await asyncio.wait([ended], timeout=patience_s)
        if ended.done():
            self._learn(batch.finished, batch.ended_at - batch.began_at)
        else:
            self._learn(batch.finished + 1, monotonic() - batch.began_at)
            self.hand_back(batch)
            await asyncio.wait([ended], timeout=batch.seconds_left())
            self._task_s = (monotonic() - batch.began_at) / max(batch.finished, 1)
        self._running.remove(batch)
        self.changed.notify()
        await self._send(batch, batch.report(last=True), last=True)

    def hand_back(self, batch: Batch) -> None:
        """Frees the tasks and the results that are stuck with a slow task."""
        if batch in self._running:
            batch.take_back()
            report = batch.report(last=False)
            if report.done or report.failed or report.returned:
                self._tasks.start(self._send(batch, report, last=False))

    def _batch_s(self) -> float:
        return min(max(8 * self._lease_wait_s, _SHORTEST_BATCH_S), _LONGEST_BATCH_S)

    def _learn(self, tasks: int, seconds: float) -> None:
        self._task_s = max(seconds, 1e-6) / max(tasks, 1)
        most = min(max(self._batch_size, 8 * tasks), _MAX_BATCH)
        self._batch_size = max(1, min(int(self._batch_s() / self._task_s), most))

    async def _send(self, batch: Batch, report: Report, *, last: bool) -> None:
        await self._insist(self._held[batch], "report", report)
        if last:
            del self._held[batch]
            self.changed.notify()

    async def _insist(self, source: _Source, operation: str, *args: Any) -> None:
        while True:
            await self.changed.until(lambda: source.link and not source.link.closed.is_set())
            assert source.link is not None
            with suppress(Lost):
                await source.link.call(operation, *args)
                return

    async def _renew(self) -> None:
        while True:
            await asyncio.sleep(self.settings.lease_s / 4)
            for batch, source in self._held.items():
                if source.link is not None:
                    source.link.tell("renew", batch.token, batch.ids)
