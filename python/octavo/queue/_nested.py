"""Tasks that submit tasks. They go by way of the executor, which gives every id."""

import asyncio
import concurrent.futures
import itertools
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from octavo._errors import Error
from octavo._native import queue as native
from octavo.queue._batch import Batch, current_batch
from octavo.queue._codec import FunctionPickler, dump_arguments
from octavo.queue._futures import Courier, Outcome, OutcomeFuture
from octavo.queue._settings import Options

if TYPE_CHECKING:
    from octavo.queue._link import Link, Signal, Tasks


class _Child(OutcomeFuture):
    def __init__(self, parent: Batch) -> None:
        super().__init__()
        self.parent = parent
        self.confirmed = threading.Event()
        self.number = 0

    @property
    def id(self) -> int:
        self.confirmed.wait()
        return self.number

    def cancel(self) -> bool:
        return self.cancelled()


class Children:
    """The unfinished tasks that one consumer's tasks have submitted."""

    def __init__(self, executor: "Link", tasks: "Tasks", changed: "Signal") -> None:
        self._executor = executor
        self._tasks = tasks
        self._changed = changed
        self._loop = asyncio.get_running_loop()
        self._tickets = itertools.count()
        self._open: dict[int, tuple[_Child, asyncio.Future[Outcome]]] = {}
        self._courier = Courier()
        executor.handlers["outcome"] = self._on_outcome

    def submit(self, child: _Child, function: bytes, payload: bytes, options: Options) -> None:
        """From a task's thread."""
        child.parent.unconfirmed_children.append(child.confirmed)
        self._loop.call_soon_threadsafe(self._begin, child, (function, payload, options))

    def abandon(self) -> None:
        for child, _ in self._open.values():
            self._orphan(child)
        self._courier.close()

    def _orphan(self, child: _Child) -> None:
        child.confirmed.set()
        child.settle(Error("cancelled", "the worker has left the queue"))

    def _begin(self, child: _Child, task: tuple[bytes, bytes, Options]) -> None:
        if self._executor.closed.is_set():
            self._orphan(child)
            return
        ticket = next(self._tickets)
        self._open[ticket] = child, self._loop.create_future()
        self._tasks.start(self._follow(ticket, task))

    async def _follow(self, ticket: int, task: tuple[bytes, bytes, Options]) -> None:
        child, ending = self._open[ticket]
        parent = child.parent
        child.number = await self._executor.call("submit", ticket, *task)
        child.confirmed.set()
        parent.open_children += 1
        parent.consumer.hand_back(parent)
        self._changed.notify()
        outcome = await ending
        parent.open_children -= 1
        del self._open[ticket]
        self._courier.deliver([(child, outcome)])

    def _on_outcome(self, ticket: int, outcome: Outcome) -> None:
        with suppress(asyncio.InvalidStateError):
            self._open[ticket][1].set_result(outcome)


class NestedExecutor(concurrent.futures.Executor):
    def __init__(self, parent: Batch, options: Options) -> None:
        self._parent = parent
        self._options = options
        self._pickler = FunctionPickler()

    def options(self, **changes: Any) -> "NestedExecutor":
        """Takes what Executor.options takes."""
        return NestedExecutor(self._parent, replace(self._options, **changes))

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> _Child:
        function, payload = self._pickler.dump(fn, self._options), dump_arguments(args, kwargs)
        child = _Child(self._parent)
        self._parent.consumer.children.submit(child, function, payload, self._options)
        return child


def get_executor() -> NestedExecutor:
    """Within a task, an executor that submits to the task's own queue.

    Its tasks are confirmed before this one is done, and have a priority one above this one's.
    """
    batch = current_batch.get(None)
    if batch is None:
        raise RuntimeError("get_executor() works only within a task of an octavo.queue.Executor")
    priority = min(batch.function.priority + 1, native.max_priority)
    return NestedExecutor(batch, replace(batch.consumer.settings.defaults, priority=priority))
