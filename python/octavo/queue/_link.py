"""Calls in both directions over one Dask connection, which brings the cluster's TLS with it."""

import asyncio
import pickle
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from distributed.comm.core import connect

from octavo._errors import Error
from octavo.queue._checks import this_octavo
from octavo.queue._plugins import HANDLER
from octavo.queue.utils import logger

Handlers = dict[str, Callable[..., Any]]


class Lost(ConnectionError):
    """The link is closed. A call that ends this way may or may not have run."""


class Refused(Exception):
    """A worker cannot take part, for the reason given."""


class Tasks:
    """Background tasks that end together. One that fails is a bug, and is shown to `on_failure`."""

    def __init__(self, on_failure: Callable[[BaseException], object]) -> None:
        self._running: set[asyncio.Task[Any]] = set()
        self._on_failure = on_failure

    def start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._on_end)
        return task

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    def _on_end(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        failure = None if task.cancelled() else task.exception()
        if failure is not None and not isinstance(failure, Lost):
            self._on_failure(failure)


class Signal:
    """A condition variable for one event loop."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def notify(self) -> None:
        self._event.set()
        self._event.clear()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self._event.wait()


class Link:
    """Messages arrive in the order sent. A handler returns its answer, or a future of it."""

    def __init__(self, comm: Any) -> None:
        self.handlers: Handlers = {}
        self.closed = asyncio.Event()
        self._comm = comm
        self._loop = asyncio.get_running_loop()
        self._outbox: list[tuple[int, str | None, Any]] = []
        self._has_mail = asyncio.Event()
        self._calls: dict[int, asyncio.Future[Any]] = {}
        self._last_call = 0
        self._tasks = Tasks(self._on_failure)
        self._tasks.start(self._read()).add_done_callback(lambda _: self.close())
        self._tasks.start(self._write())

    def tell(self, operation: str, *args: Any) -> None:
        self._send(0, operation, args)

    def call(self, operation: str, *args: Any) -> asyncio.Future[Any]:
        if self.closed.is_set():
            raise Lost
        self._last_call += 1
        answer = self._calls[self._last_call] = self._loop.create_future()
        self._send(self._last_call, operation, args)
        return answer

    async def ask(self, patience_s: float, operation: str, *args: Any) -> Any:
        """A call that closes the link if the other end stays silent."""
        answer = self.call(operation, *args)
        for _ in range(4):  # In steps, so that a stall of this process counts as only one.
            await asyncio.wait([answer], timeout=patience_s / 4)
            if answer.done():
                break
        else:
            self.close()
        return answer.result()

    def close(self) -> None:
        if self.closed.is_set():
            return
        self.closed.set()
        self._tasks.cancel()
        self._comm.abort()
        for answer in self._calls.values():
            if not answer.done():
                answer.set_exception(Lost())
                answer.exception()  # Its caller may be gone, and asyncio would log that.

    def _on_failure(self, failure: BaseException) -> None:
        if not isinstance(failure, OSError):
            logger.error("A link of the queue failed", exc_info=failure)
        self.close()

    def _send(self, number: int, operation: str | None, body: Any) -> None:
        if not self.closed.is_set():
            self._outbox.append((number, operation, body))
            self._has_mail.set()

    async def _write(self) -> None:
        while True:
            await self._has_mail.wait()
            self._has_mail.clear()
            messages, self._outbox = self._outbox, []
            await self._comm.write(pickle.dumps(messages, 5))

    async def _read(self) -> None:
        while True:
            for number, operation, body in pickle.loads(await self._comm.read()):
                if operation is None:
                    if not (answer := self._calls.pop(number)).done():
                        answer.set_result(body)
                    continue
                result = self.handlers[operation](*body)
                if asyncio.iscoroutine(result):
                    result = self._tasks.start(result)
                if number and isinstance(result, asyncio.Future):
                    result.add_done_callback(partial(self._answer, number))
                elif number:
                    self._send(number, None, result)

    def _answer(self, number: int, result: asyncio.Future[Any]) -> None:
        if result.cancelled() or result.exception() is not None:
            self.close()
        else:
            self._send(number, None, result.result())


class _Pipe:
    """One end of a connection within an event loop."""

    def __init__(self, inbox: asyncio.Queue[bytes], outbox: asyncio.Queue[bytes]) -> None:
        self.read = inbox.get
        self.write = outbox.put

    def abort(self) -> None:
        pass


def local_pair() -> tuple[Link, Link]:
    there: asyncio.Queue[bytes] = asyncio.Queue()
    back: asyncio.Queue[bytes] = asyncio.Queue()
    return Link(_Pipe(back, there)), Link(_Pipe(there, back))


async def dial(address: str, security: dict[str, Any], role: str, *args: Any) -> Link:
    """Asks a worker to play `role`. Raises Refused if it never can, and Lost if it cannot now."""
    comm = None
    try:
        comm = await connect(address, **security)
        request = pickle.dumps((role, args), 5)
        await comm.write({"op": HANDLER, "octavo": this_octavo(), "request": request})
        answer = await comm.read()
        if answer is True:
            link, comm = Link(comm), None
            return link
    except OSError as failure:
        raise Lost(str(failure)) from failure
    finally:
        if comm is not None:
            comm.abort()
    if isinstance(answer, str):
        raise Refused(answer)
    raise Lost(f"its answer was {answer!r:.200}")


async def report_failure(link: Link, failure: BaseException) -> None:
    """Tells the executor of a failure that ends its work, and closes the link."""
    if not isinstance(failure, Error):
        logger.error("A part of the queue failed", exc_info=failure)
        failure = Error("crashed", f"a part of the queue failed: {failure!r}")
    with suppress(Lost):
        await link.call("failed", failure)
    link.close()
