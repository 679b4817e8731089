"""One call of attention, and the steps that every array library takes to run it."""

import operator
from typing import Any, NamedTuple, Protocol, TypeAlias

from octavo._errors import ArgumentError

Array: TypeAlias = Any  # Of NumPy, PyTorch, CuPy or JAX. Results are of the query's kind.
Results: TypeAlias = tuple[Array, Array | None, Array | None]  # out, log-sum-exp, probabilities

_MAX_DIM = 256
_GPU_ROW_BYTES = 16  # A GPU reads rows whose length is a multiple of this.


class Call(NamedTuple):
    """The extension and the PyTorch operator both take these fields by position."""

    q: Array
    k: Array
    v: Array
    softmax_scale: float | None = None
    causal: bool = False
    window_left: int = -1
    window_right: int = -1
    softcap: float = 0.0
    dropout_p: float = 0.0
    alibi_slopes: Array | None = None
    sinks: Array | None = None
    q_descale: Array | None = None
    k_descale: Array | None = None
    v_descale: Array | None = None
    cu_seqlens_q: Array | None = None
    cu_seqlens_k: Array | None = None
    max_seqlen_q: int = 0
    max_seqlen_k: int = 0
    key_begins: Array | None = None
    key_ends: Array | None = None


SMALL_ARRAYS = (
    "alibi_slopes",
    "sinks",
    "q_descale",
    "k_descale",
    "v_descale",
    "cu_seqlens_q",
    "cu_seqlens_k",
    "key_begins",
    "key_ends",
)
small_arrays = operator.attrgetter(*SMALL_ARRAYS)


class Library(Protocol):
    """What differs between array libraries."""

    def on_gpu(self, array: Array) -> bool: ...
    def contiguous(self, array: Array) -> Array: ...
    def to_float32(self, array: Array) -> Array: ...

    def reads_in_place(self, call: Call) -> bool:
        """Whether no array needs a copy. Raises for a rank or a dtype that no copy would mend."""

    def widened(self, array: Array, dim: int) -> Array:
        """A contiguous copy, its rows filled up to `dim` with zeros."""

    def empty(self, q: Array, shape: tuple[int, ...], float32: bool = False) -> Array:
        """On the query's device; in float32, or else in the output's dtype."""

    def launch(self, call: Call, results: Results, seed: Array | None) -> Results: ...


def refusal(cause: str, remedy: str) -> ArgumentError:
    return ArgumentError("invalid_argument", f"attention: {cause}", remedy)


def check_arrays(call: Call, kind: type, library: str) -> None:
    for name in ("q", "k", "v", *SMALL_ARRAYS):
        array = getattr(call, name)
        if not isinstance(array, kind) and (array is not None or name not in SMALL_ARRAYS):
            cause = f"the type of {name} is {type(array).__name__}"
            raise refusal(cause, f"make it a {library} array, as q is")


def allocate(library: Library, call: Call, details: bool) -> Results:
    q = call.q
    *rows, heads, _ = q.shape
    out = library.empty(q, (*rows, heads, call.v.shape[-1]))
    if not details:
        return out, None, None
    log_sum_exp = library.empty(q, (*rows[:-1], heads, rows[-1]), float32=True)
    if not call.dropout_p:
        return out, log_sum_exp, None
    if call.cu_seqlens_q is None:
        shape = (rows[0], heads, rows[1], call.k.shape[1])
    else:
        queries = _within(call.max_seqlen_q, rows[0])
        keys = _within(call.max_seqlen_k, call.k.shape[0])
        shape = (max(len(call.cu_seqlens_q) - 1, 0), heads, queries, keys)
    return out, log_sum_exp, library.empty(q, shape)


def _within(length: int, tokens: int) -> int:
    return max(min(length, tokens), 0)


def run(library: Library, call: Call, details: bool, seed: Array | None = None) -> Results:
    """With `details`, the results include the log-sum-exp and, with dropout, the probabilities."""
    in_place = library.reads_in_place(call)
    if not in_place:
        call = _with_dense_small_arrays(library, call)
    if in_place or library.reads_in_place(call):
        return library.launch(call, allocate(library, call, details), seed)
    copy = _with_dense_rows(library, call)
    out, log_sum_exp, probabilities = library.launch(copy, allocate(library, copy, details), seed)
    return library.contiguous(out[..., : call.v.shape[-1]]), log_sum_exp, probabilities


def _with_dense_small_arrays(library: Library, call: Call) -> Call:
    arrays = zip(SMALL_ARRAYS, small_arrays(call), strict=True)
    dense = {name: library.contiguous(array) for name, array in arrays if array is not None}
    if "sinks" in dense:  # Models keep them in the dtype of their weights.
        dense["sinks"] = library.to_float32(dense["sinks"])
    return call._replace(**dense)


def _with_dense_rows(library: Library, call: Call) -> Call:
    q, k, v = call[:3]
    dim = q.shape[-1]
    # Wrong dims stay as they are, for the error to name.
    dims_are_valid = dim == k.shape[-1] and max(dim, v.shape[-1]) <= _MAX_DIM
    step = _GPU_ROW_BYTES // q.dtype.itemsize if library.on_gpu(q) and dims_are_valid else 1
    q, k, v = (library.widened(x, -(-x.shape[-1] // step) * step) for x in (q, k, v))
    scale = max(dim, 1) ** -0.5 if call.softmax_scale is None else call.softmax_scale
    return call._replace(q=q, k=k, v=v, softmax_scale=scale)
