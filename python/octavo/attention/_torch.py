"""Attention on PyTorch's tensors, and the operator `torch.ops.octavo.attention`."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from octavo._errors import Error
from octavo._native import attention as native
from octavo.attention._call import (
    Call,
    Results,
    allocate,
    check_arrays,
    refusal,
    run,
    small_arrays,
)


class _Torch:
    reads_in_place = staticmethod(native.reads_in_place)

    def on_gpu(self, array: Tensor) -> bool:
        return array.is_cuda

    def contiguous(self, array: Tensor) -> Tensor:
        return array.contiguous()

    def to_float32(self, array: Tensor) -> Tensor:
        return array.float()

    def widened(self, array: Tensor, dim: int) -> Tensor:
        copy = array.new_zeros((*array.shape[:-1], dim))
        copy[..., : array.shape[-1]] = array
        return copy

    def empty(self, q: Tensor, shape: tuple[int, ...], float32: bool = False) -> Tensor:
        if float32:
            return q.new_empty(shape, dtype=torch.float32)
        if q.dtype is torch.float8_e4m3fn:
            return q.new_empty(shape, dtype=torch.bfloat16)
        return q.new_empty(shape)

    def launch(
        self, call: Call, results: Results, seed: Tensor | None, heads_first: bool = False
    ) -> Results:
        device = call.q.get_device()
        # torch.cuda.current_stream takes several microseconds to give the same number.
        stream = torch._C._cuda_getCurrentRawStream(device) if device >= 0 else 0
        threads = torch.get_num_threads() if device < 0 else 0
        native.attend(call, results, seed, stream, threads, heads_first)
        return results


_TORCH = _Torch()


def attend(call: Call, details: bool) -> Results:
    if torch.compiler.is_compiling() or _needs_dispatcher(call):
        check_arrays(call, Tensor, "PyTorch")
        if forward_ad._current_level >= 0 and any(map(_has_tangent, call)):
            raise _no_gradient()  # The dispatcher would drop the tangent without a word.
        results: Results = _operator(*call, _seed(call), details)
        return results
    if not (details or call.dropout_p) and native.reads_in_place(call):
        return _TORCH.launch(call, (_empty_output(call.q, call.v), None, None), None)
    results = run(_TORCH, call, details, _seed(call))
    return _filled(call.q, results) if details else results


def output(call: Call) -> Tensor:
    out: Tensor = attend(call, False)[0]
    return out


def output_heads_first(call: Call) -> Tensor:
    """As `output`, for (batch, heads, tokens, dim) tensors. Tokens come first in its memory."""
    q, k, v = call[:3]
    is_plain = not (torch.compiler.is_compiling() or call.dropout_p or _needs_dispatcher(call))
    if not (is_plain and q.itemsize > 1 and native.reads_in_place(call)):
        call = call._replace(q=q.transpose(1, 2), k=k.transpose(1, 2), v=v.transpose(1, 2))
        return output(call).transpose(1, 2)
    # Those four transpositions would take as long as the rest of the call.
    batch, heads, tokens, _ = q.shape
    dim = v.shape[-1]
    strides = tokens * heads * dim, dim, heads * dim, 1
    out: Tensor = q.new_empty_strided((batch, heads, tokens, dim), strides)
    _TORCH.launch(call, (out, None, None), None, True)
    return out


def _empty_output(q: Tensor, v: Tensor) -> Tensor:
    if q.is_contiguous() and q.itemsize > 1 and q.shape[-1] == v.shape[-1]:
        return torch.empty_like(q)  # Takes a microsecond less than naming the shape.
    return _TORCH.empty(q, (*q.shape[:-1], v.shape[-1]))


def _needs_dispatcher(call: Call) -> bool:
    """Whether PyTorch has to see the call. Going past its dispatcher halves the host time."""
    tracks_gradients = torch.is_grad_enabled()
    for array in call[:3]:
        if type(array) is not Tensor or (tracks_gradients and array.requires_grad):
            return True
    for array in small_arrays(call):
        if array is not None and (type(array) is not Tensor or array.requires_grad):
            return True
    return (
        call.q.is_meta
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_tracing()
        or forward_ad._current_level >= 0
    )


def _has_tangent(field: object) -> bool:
    if not isinstance(field, Tensor):
        return False
    return forward_ad.unpack_dual(field).tangent is not None  # type: ignore[no-untyped-call]


def _no_gradient() -> Error:
    cause = "attention: there is no backward pass, so no gradient"
    return Error("unsupported", cause, "train with another attention, or detach the inputs")


def _seed(call: Call) -> Tensor | None:
    """Drawn on the device, so that manual_seed governs it and a graph's replay draws again."""
    return torch.randint(2**63 - 1, (), device=call.q.device) if call.dropout_p else None


def _filled(q: Tensor, results: Results) -> tuple[Tensor, Tensor, Tensor]:
    out, log_sum_exp, probabilities = results
    return (
        out,
        _TORCH.empty(q, (0,), float32=True) if log_sum_exp is None else log_sum_exp,
        _TORCH.empty(q, (0,)) if probabilities is None else probabilities,
    )


_library = torch.library.Library("octavo", "DEF")  # type: ignore[no-untyped-call]
_library.define(  # type: ignore[no-untyped-call]
    "attention(Tensor q, Tensor k, Tensor v, float? softmax_scale=None, bool causal=False, "
    "SymInt window_left=-1, SymInt window_right=-1, float softcap=0.0, float dropout_p=0.0, "
    "Tensor? alibi_slopes=None, Tensor? sinks=None, "
    "Tensor? q_descale=None, Tensor? k_descale=None, Tensor? v_descale=None, "
    "Tensor? cu_seqlens_q=None, Tensor? cu_seqlens_k=None, "
    "SymInt max_seqlen_q=0, SymInt max_seqlen_k=0, Tensor? key_begins=None, Tensor? key_ends=None, "
    "Tensor? seed=None, bool details=False) -> (Tensor, Tensor, Tensor)",
    tags=(torch.Tag.pt2_compliant_tag,),
)
_operator = torch.ops.octavo.attention.default


def _parse(arguments: tuple[Any, ...]) -> tuple[Call, Tensor | None, bool]:
    """The dispatcher leaves out the last arguments where they have their default values."""
    fields = len(Call._fields)
    seed, details = (*arguments[fields:], None, None)[:2]
    return Call(*arguments[:fields]), seed, bool(details)


def _kernel(*arguments: Any) -> tuple[Tensor, Tensor, Tensor]:
    call, seed, details = _parse(arguments)
    if call.dropout_p and seed is None:
        raise refusal(f"dropout_p is {call.dropout_p}, but seed is None", "give an int64 scalar")
    return _filled(call.q, run(_TORCH, call, details, seed))


def _fake_kernel(*arguments: Any) -> tuple[Tensor, Tensor, Tensor]:
    call, _, details = _parse(arguments)
    return _filled(call.q, allocate(_TORCH, call, details))


# An operator, so that a compiled model fails when it asks for a gradient and not when it is traced.
@torch.library.custom_op("octavo::_missing_gradient", mutates_args=())
def _missing_gradient(grad: Tensor, shape: list[int], dtype: torch.dtype) -> Tensor:
    raise _no_gradient()


@_missing_gradient.register_fake
def _(grad: Tensor, shape: list[int], dtype: torch.dtype) -> Tensor:
    return grad.new_empty(shape, dtype=dtype)


def _note_inputs(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    ctx.kinds = [(x.shape, x.dtype) if isinstance(x, Tensor) else None for x in inputs]


def _backward(ctx: Any, grad: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
    return tuple(
        _missing_gradient(grad, *ctx.kinds[index]) if needed else None
        for index, needed in enumerate(ctx.needs_input_grad)
    )


_library.impl("attention", _kernel, "CompositeExplicitAutograd")  # type: ignore[no-untyped-call]
torch.library.register_fake("octavo::attention", _fake_kernel, lib=_library)
torch.library.register_autograd(
    "octavo::attention", _backward, setup_context=_note_inputs, lib=_library
)
