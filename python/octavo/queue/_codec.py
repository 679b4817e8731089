"""Functions, arguments, results and failures as the bytes that a shard stores."""

import pickle
import struct
import traceback
from collections.abc import Callable
from functools import cached_property
from operator import is_
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from octavo._errors import Error
from octavo._native import queue as native
from octavo.queue._settings import Options

_PROTOCOL = 5
_MAX_BYTES = native.max_task_bytes - (1 << 16)  # The rest is for a key or a function's header.
_MAX_TRACEBACK_CHARACTERS = 1 << 15
_MAX_EXCEPTION_BYTES = 1 << 20
_HEADER = struct.Struct("<Idi")  # Attempts, the time-out in seconds or 0, and the priority.

# These cannot change, and plain pickle, which is five times as fast, stores them by value.
_ATOMS = frozenset({type(None), bool, int, float, str, bytes})


class WorkerDied(Error):
    """The task kept killing or stalling its worker, and is a dead letter."""


class RemoteTraceback(Exception):
    """The `__cause__` of a task's exception: its traceback on the worker."""


def _dump(value: object, what: str, *, plain: bool = False) -> bytes:
    try:
        data: bytes = (pickle.dumps if plain else cloudpickle.dumps)(value, _PROTOCOL)
    except Exception as failure:
        raise pickle.PicklingError(f"the task's {what} cannot be pickled: {failure}") from failure
    if len(data) > _MAX_BYTES:
        raise Error(
            "limit_exceeded",
            f"the task's {what} would take {len(data):,} bytes, over the limit of 64 MiB",
            "keep large data in a file, and pass its name",
        )
    return data


def dump_arguments(args: tuple[Any, ...], kwargs: dict[str, Any] | None = None) -> bytes:
    if kwargs:
        return _dump([args, kwargs], "arguments")
    return _dump(args, "arguments", plain=_ATOMS.issuperset(map(type, args)))


def dump_result(value: object) -> bytes:
    return _dump(value, "result", plain=type(value) in _ATOMS)


def dump_failure(failure: BaseException) -> bytes:
    """The traceback as text, a zero byte, and the exception if it can be pickled."""
    text = "".join(traceback.format_exception(failure))
    if len(text) > _MAX_TRACEBACK_CHARACTERS:
        half = _MAX_TRACEBACK_CHARACTERS // 2
        text = f"{text[:half]}\n...\n{text[-half:]}"
    try:
        pickled: bytes = cloudpickle.dumps(failure.with_traceback(None), _PROTOCOL)
    except Exception:
        pickled = b""
    if len(pickled) > _MAX_EXCEPTION_BYTES:
        pickled = b""
    return _text_and_zero(text) + pickled


def load_failure(cause: bytes) -> BaseException:
    head, zero, pickled = cause.partition(b"\0")
    text = head.decode(errors="replace").rstrip()
    if not zero:  # The shard wrote it.
        return WorkerDied("crashed", f"the task was given up: {text}")
    try:
        failure: BaseException = pickle.loads(pickled)
    except Exception:
        last_line = text.rpartition("\n")[2]
        failure = RuntimeError(f"the task's exception could not be carried back: {last_line}")
    failure.__cause__ = RemoteTraceback(f"\n{text}")
    return failure


def _text_and_zero(text: str) -> bytes:
    return text.replace("\0", "\\0").encode(errors="backslashreplace") + b"\0"


def _global_names(code: CodeType) -> list[str]:
    inner = (value for value in code.co_consts if isinstance(value, CodeType))
    return [*code.co_names, *(name for value in inner for name in _global_names(value))]


def _captured(function: object, depth: int = 0) -> list[object] | None:
    """All that a function's pickle depends on, or None if some of it can change unseen."""
    if type(function) is not FunctionType or depth > 3:
        return None
    if function.__dict__ or function.__kwdefaults__:
        return None
    try:
        values = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # A variable that is not yet assigned.
        return None
    values += function.__defaults__ or ()
    values += map(function.__globals__.get, _global_names(function.__code__))
    captured: list[object] = [function.__code__, function.__qualname__, *values]
    for value in values:
        if type(value) not in _ATOMS and type(value) is not ModuleType and value is not function:
            inner = _captured(value, depth + 1)
            if inner is None:
                return None
            captured += inner
    return captured


class FunctionPickler:
    """Pickles a function with its options, or reuses the last pickle if that would be the same."""

    def __init__(self) -> None:
        self._last: tuple[list[object], bytes] = [], b""

    def dump(self, function: Callable[..., Any], options: Options) -> bytes:
        if not callable(function):
            raise TypeError(f"a task needs a callable, not {type(function).__name__}")
        name = getattr(function, "__qualname__", type(function).__qualname__)
        header = _HEADER.pack(options.retries + 1, options.timeout or 0, options.priority)
        return _text_and_zero(str(name)[:200]) + header + self._pickle(function)

    def _pickle(self, function: Callable[..., Any]) -> bytes:
        now = _captured(function)
        before, pickled = self._last
        if now is None or len(now) != len(before) or not all(map(is_, now, before)):
            pickled = _dump(function, "function")
            self._last = now or [], pickled
        return pickled


class Function:
    """A stored function, on the worker that is to call it."""

    attempts: int
    timeout: float
    priority: int

    def __init__(self, stored: bytes) -> None:
        start = stored.index(b"\0") + 1
        self.attempts, self.timeout, self.priority = _HEADER.unpack_from(stored, start)
        self._pickled = stored[start + _HEADER.size :]

    @cached_property
    def _loaded(self) -> Any:
        return pickle.loads(self._pickled)

    def call(self, payload: bytes) -> Any:
        arguments = pickle.loads(payload)
        if type(arguments) is tuple:
            return self._loaded(*arguments)
        return self._loaded(*arguments[0], **arguments[1])
