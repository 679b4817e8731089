"""A durable task queue on a Dask cluster. docs/queue.md is its manual."""

from importlib.util import find_spec

if find_spec("distributed") is None:
    raise ModuleNotFoundError("octavo.queue needs Dask: install octavo[dask]", name="distributed")

from octavo.queue._codec import WorkerDied
from octavo.queue._executor import Executor
from octavo.queue._nested import get_executor
from octavo.queue._pools import (
    ConsumerBaseClass,
    ConsumerPool,
    Durability,
    GeneralConsumer,
    QueuePool,
)

__all__ = [
    "ConsumerBaseClass",
    "ConsumerPool",
    "Durability",
    "Executor",
    "GeneralConsumer",
    "QueuePool",
    "WorkerDied",
    "get_executor",
]
