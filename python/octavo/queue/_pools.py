"""daskqueue's interface, over an Executor."""

import enum
import itertools
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import TimeoutError as FutureTimeout
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import cloudpickle

from octavo._errors import ArgumentError
from octavo._native import queue as native
from octavo.queue._batch import current_batch
from octavo.queue._executor import Executor
from octavo.queue._nested import get_executor
from octavo.queue._settings import require
from octavo.queue.utils import logger


class Durability(enum.Enum):
    DURABLE = enum.auto()
    TRANSIENT = enum.auto()


class _Message(NamedTuple):
    """The item that `submit` makes."""

    func: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def data(self) -> Any:
        return self.func(*self.args, **self.kwargs)


class ConsumerBaseClass:
    """Subclass it to take raw items. An object lives on one worker, and its threads share it."""

    def __init__(self, id: int, name: str, pool: Any, *_: Any, **__: Any) -> None:
        self.id = id
        self.name = name
        self.pool = pool

    def process_item(self, item: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a method process_item")


class GeneralConsumer(ConsumerBaseClass):
    """Runs the calls that `submit` and `batch_submit` put."""

    def process_item(self, item: Any) -> Any:
        return item.data()


class _PoolWithinTask:
    """A consumer's `pool`."""

    def submit(self, func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        self.put(_Message(func, args, kwargs))

    def put(self, item: Any) -> None:
        get_executor().submit(_consume, item)

    def put_many(self, list_items: Iterable[Any]) -> None:
        for item in list_items:
            self.put(item)


class _Crew:
    """The consumer objects of one worker."""

    def __init__(self, brief: bytes) -> None:
        self.brief = brief
        self.kind, self.arguments = pickle.loads(brief)
        self.seated: dict[str, ConsumerBaseClass] = {}
        self._turns = itertools.count()

    def next_of(self, seats: range) -> tuple[str, ConsumerBaseClass]:
        seat = seats[next(self._turns) % len(seats)] if seats else 0
        name = f"{self.kind.__name__}-{seat}"
        if name not in self.seated:
            self.seated[name] = self.kind(seat + 1, name, _PoolWithinTask(), *self.arguments)
        return name, self.seated[name]


_crews: WeakValueDictionary[str, _Crew] = WeakValueDictionary()  # By the name of the opening.
_crews_lock = threading.Lock()


# Stored tasks name _consume, _call and _Message, which must keep their names and module.
def _consume(item: Any) -> Any:
    consumer = current_batch.get().consumer
    with _crews_lock:
        plan = consumer.plan
        if consumer.crew is None or (plan.brief and plan.brief != consumer.crew.brief):
            brief = plan.brief or pickle.dumps((GeneralConsumer, ()))
            consumer.crew = _crews[consumer.settings.name] = _Crew(brief)
        name, taker = consumer.crew.next_of(plan.seats)
    keeps_value = isinstance(taker, GeneralConsumer)
    value = taker.process_item(item)

    async def awaited() -> tuple[str, Any]:
        result = await value
        return name, result if keeps_value else None

    return awaited() if hasattr(value, "__await__") else (name, value if keeps_value else None)


def _call(func: Callable[..., Any], args: tuple[Any, ...], kwargs: Any = None) -> Any:
    return _consume(_Message(func, args, kwargs or {}))


def _own_results(opening: str) -> dict[str, Any]:
    seated: dict[str, Any] = _crews[opening].seated if opening in _crews else {}
    return {name: taker.get_results() for name, taker in seated.items()}


def _require_general(worker_class: type) -> None:
    if not issubclass(worker_class, GeneralConsumer):
        raise ArgumentError("invalid_argument", "queue: only a GeneralConsumer can run calls")


class _HeldExecutor(Executor):
    _consumes_at_once = False


class QueuePool:
    """Holds items until a ConsumerPool starts. Each call that adds items returns after the sync."""

    def __init__(
        self,
        client: Any,
        n_queues: int,
        *,
        durability: Durability = Durability.TRANSIENT,
        ack_timeout: float = 5,
        retry: bool = False,
        dirpath: str | os.PathLike[str] | None = None,
    ) -> None:
        require("n_queues", n_queues, 1, 10**9, whole=True)
        is_durable = Durability(durability) is Durability.DURABLE
        if is_durable and dirpath is None:
            raise ArgumentError("invalid_argument", "queue: a durable pool needs a dirpath")
        self.n_queues = n_queues
        self._executor = _HeldExecutor(
            dirpath if is_durable else None,
            client=client,
            lease=max(ack_timeout, 60),
            shards=min(n_queues, native.max_shards),
        )

    def __len__(self) -> int:
        return self.n_queues

    def submit(
        self,
        func: Callable[..., Any],
        *args: Any,
        timeout: float | None = None,
        worker_class: type = GeneralConsumer,
        **kwargs: Any,
    ) -> None:
        _require_general(worker_class)
        self._executor.submit(_call, func, args, kwargs)
        self._executor.flush()

    def batch_submit(
        self,
        list_calls: Iterable[tuple[Any, ...]],
        sync_mode: bool = True,
        worker_class: type = GeneralConsumer,
        batch_size: int = 1000,
    ) -> None:
        _require_general(worker_class)
        for _, same in itertools.groupby(list_calls, lambda call: id(call[0])):
            calls = list(same)
            self._executor.map(partial(_call, calls[0][0]), (call[1:] for call in calls))
        self._executor.flush()

    def put(self, msg: Any, timeout: float | None = None) -> None:
        self.put_many([msg])

    def put_many(self, list_items: Iterable[Any], timeout: float | None = None) -> None:
        self._executor.map(_consume, list_items)
        self._executor.flush()

    def get_queue_size(self) -> dict[str, int]:
        """The unfinished items. Any consumer takes any, so they count as evenly spread."""
        each, more = divmod(self._executor.stats().pending, self.n_queues)
        return {f"queue-{index}": each + (index < more) for index in range(self.n_queues)}


class ConsumerPool:
    def __init__(
        self,
        client: Any,
        queue_pool: QueuePool,
        ConsumerClass: type[ConsumerBaseClass] = GeneralConsumer,
        n_consumers: int = 1,
        batch_size: int = 1,
        retries: int = 1,
        early_ack: bool = True,
        max_concurrency: int = 10000,
    ) -> None:
        if not (isinstance(ConsumerClass, type) and issubclass(ConsumerClass, ConsumerBaseClass)):
            raise ArgumentError(
                "invalid_argument", "queue: ConsumerClass must derive from ConsumerBaseClass"
            )
        require("n_consumers", n_consumers, 1, 10**6, whole=True)
        self.n_consumers = n_consumers
        self._client = client
        self._kind = ConsumerClass
        self._executor = queue_pool._executor
        self._session = self._executor._session
        arguments = batch_size, max_concurrency, retries, early_ack
        self._brief: bytes = cloudpickle.dumps((ConsumerClass, arguments))
        self._ended_before = self._ended()

    def __len__(self) -> int:
        return self.n_consumers

    def start(self, timeout: float = 1) -> None:
        self._session.run(self._session.seat(self.n_consumers, self._brief))

    def cancel(self) -> None:
        """Starts no more items. They stay in the queue."""
        self._session.run(self._session.seat(0, self._brief))

    def join(
        self, timestep: float = 0.1, print_timestep: float = 2, progress: bool = False
    ) -> None:
        """Waits until every item has been processed, and then cancels the consumers."""
        while True:
            try:
                self._executor.join(print_timestep if progress else None)
                break
            except FutureTimeout:
                print(f"{self._executor.stats().pending:,} items to go", file=sys.stderr)
        self.cancel()
        if letters := self._executor.dead_letters():
            logger.error("%d items have failed. The first:\n%s", len(letters), letters[0].traceback)

    def nb_consumed(self) -> int:
        return self._ended() - self._ended_before

    def results(self) -> dict[str, Any]:
        """By consumer, each result under its task's id, or what its `get_results` returns."""
        names = (f"{self._kind.__name__}-{seat}" for seat in range(self.n_consumers))
        results: dict[str, Any] = {name: {} for name in names}
        if hasattr(self._kind, "get_results"):
            for own in self._client.run(_own_results, self._session.settings.name).values():
                results.update(own)
        else:
            for task, (name, value) in self._executor.results():
                results.setdefault(name, {})[task] = value
        return results

    def _ended(self) -> int:
        stats = self._executor.stats()
        return stats.done + stats.dead
