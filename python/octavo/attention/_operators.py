"""The operators under `torch.ops.octavo`, which compilers, tracers and tensor subclasses see."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NoReturn

import torch
from torch import Tensor

from octavo._errors import Error
from octavo._native import attention as native
from octavo.attention._backends import use_backend
from octavo.attention._call import Cache, Call, allocate, refusal, run
from octavo.attention._tensors import TORCH, differentiate, filled

# Exported programs store these arguments by position, so new ones go last.
_ARGUMENTS = (
    "Tensor q, Tensor k, Tensor v, float? softmax_scale=None, bool causal=False, "
    "SymInt window_left=-1, SymInt window_right=-1, float softcap=0.0, float dropout_p=0.0, "
    "Tensor? alibi_slopes=None, Tensor? sinks=None, "
    "Tensor? q_descale=None, Tensor? k_descale=None, Tensor? v_descale=None, "
    "Tensor? cu_seqlens_q=None, Tensor? cu_seqlens_k=None, "
    "SymInt max_seqlen_q=0, SymInt max_seqlen_k=0, Tensor? key_begins=None, Tensor? key_ends=None, "
    "Tensor? seed=None, bool details=False, "
    "Tensor? block_table=None, bool deterministic=False, bool with_lse=False"
)
_SEED = Call._fields.index("block_table")  # The arguments before it are a Call's fields.
_LAST_DEFAULTS: tuple[Any, ...] = (None, False, None, False, False)
_SINKS = Call._fields.index("sinks")

_CACHE_ARGUMENTS = (
    "Tensor? k, Tensor? v, Tensor? rotary_cos, Tensor? rotary_sin, Tensor? cache_batch_idx, "
    "SymInt? length, bool rotary_interleaved, int num_splits, "
    "float? softmax_scale, bool causal, SymInt window_left, SymInt window_right, float softcap, "
    "Tensor? alibi_slopes, Tensor? sinks, Tensor? cache_leftpad, Tensor? cache_seqlens, "
    "Tensor? block_table, bool with_lse"
)
# The fields of a Call among those, after the Cache's.
_CACHE_OPTIONS = (
    *Call._fields[3:8],
    "alibi_slopes",
    "sinks",
    "key_begins",
    "key_ends",
    "block_table",
)


def attend(call: Call, seed: Tensor | None, details: bool, with_lse: bool) -> Any:
    return torch.ops.octavo.attention.default(*_arguments(call, seed, details, with_lse))


def gradients(
    call: Call, seed: Tensor | None, out: Tensor, log_sum_exp: Tensor, out_gradient: Tensor
) -> Any:
    """Those of q, k, v and the sinks."""
    arguments = _arguments(call, seed, False, False)
    return torch.ops.octavo.attention_backward.default(out_gradient, out, log_sum_exp, *arguments)


def attend_cached(call: Call, cache: Cache, with_lse: bool) -> Any:
    operators = torch.ops.octavo
    operator = operators.attention_cached if cache.k is None else operators.attention_appending
    options = [getattr(call, name) for name in _CACHE_OPTIONS]
    return operator.default(call.q, call.k, call.v, *cache, *options, with_lse)


def unsupported_gradient(what: str, remedy: str) -> Error:
    return Error("unsupported", f"attention: there is no {what}", remedy)


def save(ctx: Any, *values: Any) -> None:
    """Keeps tensors where checkpointing and offloading can release them, and the rest on `ctx`."""
    ctx.save_for_backward(*(x if isinstance(x, Tensor) else None for x in values))
    ctx.others = [None if isinstance(x, Tensor) else x for x in values]
    ctx.backend = native.chosen_backend()


def saved(ctx: Any) -> list[Any]:
    pairs = zip(ctx.saved_tensors, ctx.others, strict=True)
    return [other if tensor is None else tensor for tensor, other in pairs]


def as_in_forward(ctx: Any) -> AbstractContextManager[None]:
    """A GPU's backward pass runs on another thread, which has not seen the choice of back end."""
    return nullcontext() if torch.compiler.is_compiling() else use_backend(ctx.backend)


def _arguments(call: Call, seed: Tensor | None, details: bool, with_lse: bool) -> tuple[Any, ...]:
    return *call[:_SEED], seed, details, call.block_table, bool(call.deterministic), with_lse


def _parse(arguments: Sequence[Any]) -> tuple[Call, Tensor | None, bool, bool]:
    """The dispatcher leaves out the last arguments where they have their default values."""
    last = tuple(arguments[_SEED:])
    seed, details, block_table, deterministic, with_lse = last + _LAST_DEFAULTS[len(last) :]
    call = Call(*arguments[:_SEED])._replace(block_table=block_table, deterministic=deterministic)
    return call, seed, details, with_lse


def _forward(*arguments: Any) -> tuple[Tensor, ...]:
    call, seed, details, with_lse = _parse(arguments)
    if call.dropout_p and seed is None:
        raise refusal(f"dropout_p is {call.dropout_p}, but seed is None", "give an int64 scalar")
    return filled(call.q, run(TORCH, call, details, seed, with_lse))


def _fake_forward(*arguments: Any) -> tuple[Tensor, ...]:
    call, _, details, with_lse = _parse(arguments)
    return filled(call.q, allocate(TORCH, call, details, with_lse))


def _backward(gradient: Tensor, out: Tensor, lse: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    call, seed, _, _ = _parse(arguments)
    targets = [x.new_empty(x.shape) for x in call[:3]]
    sinks = differentiate(call, seed, out, lse, gradient, targets)
    return *targets, lse.new_empty(0) if sinks is None else sinks


def _fake_backward(_: Tensor, out: Tensor, lse: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    call = _parse(arguments)[0]
    sinks = lse.new_empty(0) if call.sinks is None else call.sinks
    return tuple(x.new_empty(x.shape) for x in (*call[:3], sinks))


def _parse_cached(arguments: tuple[Any, ...]) -> Call:
    end = 3 + len(Cache._fields)
    options = dict(zip(_CACHE_OPTIONS, arguments[end:-1], strict=True))
    return Call(*arguments[:3])._replace(cache=Cache(*arguments[3:end]), **options)


def _cached(*arguments: Any) -> tuple[Tensor, ...]:
    return filled(arguments[0], run(TORCH, _parse_cached(arguments), arguments[-1]))[:2]


def _fake_cached(*arguments: Any) -> tuple[Tensor, ...]:
    return filled(arguments[0], allocate(TORCH, _parse_cached(arguments), arguments[-1]))[:2]


def _fake_appending(*arguments: Any) -> tuple[Tensor, ...]:
    # For a view that an operator writes to, such as cache[1], Inductor (PyTorch 2.11 to 2.16) takes
    # an offset that depends on dynamic sizes to be 0. Reading those sizes makes them constants.
    for cache in arguments[1:3]:
        offset = cache.storage_offset()
        if isinstance(offset, torch.SymInt) and not offset.node.expr.is_Symbol:
            for number in (*cache.shape, *cache.stride(), offset):
                int(number)
    return _fake_cached(*arguments)


def _note_inputs(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.mark_non_differentiable(*output[1:])
    save(ctx, *output[:2], *inputs)


def _input_gradients(ctx: Any, gradient: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
    out, log_sum_exp, *arguments = saved(ctx)
    call, seed, details, with_lse = _parse(arguments)
    with as_in_forward(ctx):
        if not (details or with_lse):  # It was called directly, or exported for inference.
            log_sum_exp = attend(call, seed, False, True)[1]
        results = gradients(call, seed, out, log_sum_exp, gradient)
    found = dict(zip((0, 1, 2, _SINKS), results, strict=True))
    return tuple(
        found.get(place) if needed else None for place, needed in enumerate(ctx.needs_input_grad)
    )


def _refuse_second_gradient(*_: Any) -> NoReturn:
    raise unsupported_gradient("gradient of a gradient", "use PyTorch's math attention for it")


_library = torch.library.Library("octavo", "DEF")  # type: ignore[no-untyped-call]


def _define(name: str, schema: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> None:
    _library.define(name + schema, tags=(torch.Tag.pt2_compliant_tag,))  # type: ignore[no-untyped-call]
    _library.impl(name, kernel, "CompositeExplicitAutograd")  # type: ignore[no-untyped-call]
    torch.library.register_fake(f"octavo::{name}", fake, lib=_library)


_define("attention", f"({_ARGUMENTS}) -> (Tensor, Tensor, Tensor)", _forward, _fake_forward)
_define(
    "attention_backward",
    f"(Tensor gradient, Tensor out, Tensor lse, {_ARGUMENTS}) -> (Tensor, Tensor, Tensor, Tensor)",
    _backward,
    _fake_backward,
)
# A compiler may copy what an operator writes to, so a call that only reads has its own.
_define(
    "attention_cached",
    f"(Tensor q, Tensor k_cache, Tensor v_cache, {_CACHE_ARGUMENTS}) -> (Tensor, Tensor)",
    _cached,
    _fake_cached,
)
_define(
    "attention_appending",
    f"(Tensor q, Tensor(a!) k_cache, Tensor(b!) v_cache, {_CACHE_ARGUMENTS}) -> (Tensor, Tensor)",
    _cached,
    _fake_appending,
)
torch.library.register_autograd(
    "octavo::attention", _input_gradients, setup_context=_note_inputs, lib=_library
)
torch.library.register_autograd("octavo::attention_backward", _refuse_second_gradient, lib=_library)
