"""Attention on PyTorch's tensors, by the shortest way that autograd and compilers allow."""

from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.autograd import forward_ad

from octavo._native import attention as native
from octavo.attention import _operators
from octavo.attention._call import Call, Results, check_arrays, converted, run, small_arrays
from octavo.attention._tensors import TORCH, differentiate, filled

_PLAIN_TYPES = (Tensor, torch.nn.Parameter)


def attend(call: Call, details: bool, stacked: Tensor | None = None) -> Results:
    """`stacked` is the tensor that q, k and v, or just k and v, are slices of."""
    if torch._C._is_any_autocast_enabled():
        cast = _autocast(call)
        call, stacked = cast, stacked if cast is call else None
    if torch.compiler.is_compiling() or _needs_dispatcher(call):
        return _dispatch(call, details)
    if _tracks_gradients(call):
        return _attend_with_gradients(call, details, stacked)
    if not (details or call.dropout_p) and native.reads_in_place(call):
        return TORCH.launch(call, (_empty_output(call.q, call.v), None, None), None)
    results = run(TORCH, call, details, _seed(call))
    return filled(call.q, results) if details else results


def output(call: Call) -> Tensor:
    out: Tensor = attend(call, False)[0]
    return out


def output_heads_first(call: Call) -> Tensor:
    """As `output`, for (batch, heads, tokens, dim) tensors. Tokens come first in its memory."""
    q, k, v = call[:3]
    is_special = (
        torch.compiler.is_compiling()
        or call.dropout_p
        or _needs_dispatcher(call)
        or _tracks_gradients(call)
        or torch._C._is_any_autocast_enabled()
    )
    if is_special or q.itemsize == 1 or not native.reads_in_place(call):
        call = call._replace(q=q.transpose(1, 2), k=k.transpose(1, 2), v=v.transpose(1, 2))
        return output(call).transpose(1, 2)
    # Those four transpositions would take as long as the rest of the call.
    batch, heads, tokens, _ = q.shape
    dim = v.shape[-1]
    strides = tokens * heads * dim, dim, heads * dim, 1
    out: Tensor = q.new_empty_strided((batch, heads, tokens, dim), strides)
    TORCH.launch(call, (out, None, None), None, True)
    return out


def _empty_output(q: Tensor, v: Tensor) -> Tensor:
    if q.is_contiguous() and q.itemsize > 1 and q.shape[-1] == v.shape[-1]:
        return torch.empty_like(q)  # Takes a microsecond less than naming the shape.
    return TORCH.empty(q, (*q.shape[:-1], v.shape[-1]))


def _seed(call: Call) -> Tensor | None:
    """Drawn on the device, so that manual_seed governs it and a graph's replay draws again."""
    return torch.randint(2**63 - 1, (), device=call.q.device) if call.dropout_p else None


def _autocast(call: Call) -> Call:
    """Converts inputs that no kernel would take, as when norms and rotations leave float32."""
    check_arrays(call, Tensor, "PyTorch")
    device = call.q.device.type
    if device not in ("cpu", "cuda") or not torch.is_autocast_enabled(device):
        return call
    if call.cache is not None:
        return converted(call, lambda x: x.to(call.k.dtype), ("q",), ("k", "v"))
    dtype = call.q.dtype
    if dtype == call.k.dtype == call.v.dtype and (device == "cpu" or dtype != torch.float32):
        return call
    return converted(call, lambda x: x.to(torch.get_autocast_dtype(device)), ("q", "k", "v"), ())


def _needs_dispatcher(call: Call) -> bool:
    """Whether PyTorch has to see the call. Going past its dispatcher halves the host time."""
    for array in call[:3]:
        if type(array) not in _PLAIN_TYPES:
            return True
    for array in small_arrays(call) if call.cache is None else small_arrays(call) + call.cache[:5]:
        if array is not None and type(array) not in _PLAIN_TYPES:
            return True
    return (
        call.q.is_meta
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_tracing()
        or forward_ad._current_level >= 0
    )


def _tracks_gradients(call: Call) -> bool:
    if not torch.is_grad_enabled():
        return False
    if call.q.requires_grad or call.k.requires_grad or call.v.requires_grad:
        return True
    if call.sinks is not None and call.sinks.requires_grad:
        return True
    k, v = (None, None) if call.cache is None else call.cache[:2]
    return k is not None and v is not None and (k.requires_grad or v.requires_grad)


def _has_tangent(field: object) -> bool:
    if not isinstance(field, Tensor):
        return False
    return forward_ad.unpack_dual(field).tangent is not None  # type: ignore[no-untyped-call]


def _dispatch(call: Call, details: bool) -> Results:
    check_arrays(call, Tensor, "PyTorch")
    if forward_ad._current_level >= 0 and any(map(_has_tangent, call)):
        # The dispatcher would drop the tangent without a word.
        raise _operators.unsupported_gradient("forward-mode gradient", "use a backward pass")
    if call.cache is None:
        results: Results = _operators.attend(call, _seed(call), details, _tracks_gradients(call))
        return results
    with torch.no_grad():
        out, log_sum_exp = _operators.attend_cached(call, call.cache, details)
    return out, log_sum_exp, None


def _attend_with_gradients(call: Call, details: bool, stacked: Tensor | None) -> Results:
    if call.cache is not None:
        inputs = *call[:3], call.sinks, *call.cache[:2]
        results = _WithoutGradient.apply(call, details, *inputs)
    else:
        leaves = call[:3] if stacked is None else (*call[: 3 - stacked.shape[-3]], stacked)
        results = _Attention.apply(call, details, call.sinks, *leaves)
    out, log_sum_exp, probabilities = results
    return out, log_sum_exp, probabilities


class _Attention(torch.autograd.Function):
    """The leaves are (q, k, v), (q, kv) or (qkv,). Kernels write straight to their gradients."""

    @staticmethod
    def forward(ctx: Any, call: Call, details: bool, sinks: Any, *leaves: Tensor) -> Results:
        seed = _seed(call)
        results = run(TORCH, call, details, seed, with_lse=True)
        _operators.save(ctx, seed, *results[:2], *call)
        ctx.shapes = [leaf.shape for leaf in leaves]
        ctx.set_materialize_grads(False)
        if not details:
            return results[0], None, None
        results = filled(call.q, results)
        ctx.mark_non_differentiable(*results[1:])
        return results

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None, *_: None) -> tuple[Tensor | None, ...]:
        if gradient is None:
            return (None,) * len(ctx.needs_input_grad)
        seed, out, log_sum_exp, *fields = _operators.saved(ctx)
        call, last = Call(*fields), len(ctx.shapes) - 1
        is_plain = type(gradient) is Tensor and not torch.is_grad_enabled()
        if torch.compiler.is_compiling() or not is_plain or _needs_dispatcher(call):
            with _operators.as_in_forward(ctx):
                *leaves, sinks = _operators.gradients(call, seed, out, log_sum_exp, gradient)
            if last < 2:
                leaves[last:] = [torch.stack(leaves[last:], dim=-3)]
        else:
            leaves = [call.q.new_empty(shape) for shape in ctx.shapes]
            targets = leaves if last == 2 else [*leaves[:last], *leaves[last].unbind(-3)]
            with _operators.as_in_forward(ctx):
                sinks = differentiate(call, seed, out, log_sum_exp, gradient, targets)
        return None, None, None if call.sinks is None else sinks, *leaves


class _WithoutGradient(torch.autograd.Function):
    """Lets a model generate outside no_grad, and keeps it from training on missing gradients."""

    @staticmethod
    def forward(ctx: Any, call: Call, details: bool, *_: Tensor | None) -> Results:
        return run(TORCH, call, details)

    @staticmethod
    def backward(ctx: Any, *_: Tensor) -> NoReturn:
        what = "backward pass for flash_attn_with_kvcache"
        raise _operators.unsupported_gradient(what, "train with flash_attn_func")
