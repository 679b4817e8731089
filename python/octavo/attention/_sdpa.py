"""PyTorch's scaled_dot_product_attention, on Octavo's kernels."""

import math

import torch
from torch import Tensor

from octavo._errors import Error
from octavo.attention import _torch
from octavo.attention._call import Call, refusal


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """Attention over (..., heads, tokens, dim) tensors. `is_causal` aligns top-left.

    `attn_mask` may only hide keys: it is boolean, and the same for all heads and queries.
    """
    shape, key_shape, value_shape = query.shape, key.shape, value.shape
    in_four_axes = len(shape) == len(key_shape) == len(value_shape) == 4
    if not (in_four_axes and shape[0] == key_shape[0] == value_shape[0]):
        shape, query, key, value = _in_four_axes(query, key, value)
        key_shape, value_shape = key.shape, value.shape
    queries, (_, key_heads, keys, _) = shape[-2], key_shape
    if not enable_gqa and key_heads not in (1, query.shape[1]):
        cause = f"query has {query.shape[1]} heads and key has {key_heads}"
        raise refusal(cause, "make them equal, or pass enable_gqa=True")
    if value_shape[2] != keys:
        raise refusal(f"key has {keys} tokens and value has {value_shape[2]}", "make them equal")

    if is_causal and queries < keys:  # No query sees the keys after the last one's.
        key, value = key[:, :, :queries], value[:, :, :queries]
    right = max(queries - keys, 0) if is_causal else -1
    call = Call(query, key, value, scale, False, -1, right, 0.0, dropout_p)
    if attn_mask is not None:
        call = _with_visible_keys_first(call, _key_mask(attn_mask, shape, keys, is_causal))
    out = _torch.output_heads_first(call)
    return out if len(shape) == 4 else out.reshape(*shape[:-1], out.shape[-1])


def _in_four_axes(*tensors: Tensor) -> tuple[torch.Size, Tensor, Tensor, Tensor]:
    """The query's shape after broadcasting, and the tensors with one batch axis."""
    shapes = ", ".join(str(tuple(x.shape)) for x in tensors)
    refused = refusal(
        f"the shapes of query, key and value are {shapes}",
        "make them (..., heads, tokens, dim), with leading axes that broadcast",
    )
    if min(x.ndim for x in tensors) < 2:
        raise refused
    try:
        leading = torch.broadcast_shapes(*(x.shape[:-3] for x in tensors))  # type: ignore[no-untyped-call]
    except RuntimeError:
        raise refused from None

    def flattened(x: Tensor) -> Tensor:
        last = (1, *x.shape)[-3:]
        return x.expand(*leading, *last).reshape(math.prod(leading), *last)

    query, key, value = map(flattened, tensors)
    rank = max(x.ndim for x in tensors)
    return torch.Size((*leading, *query.shape[1:])[-rank:]), query, key, value


def _key_mask(mask: Tensor, query_shape: torch.Size, keys: int, is_causal: bool) -> Tensor:
    if is_causal:
        raise refusal("attn_mask comes with is_causal=True", "give one of them")
    spans_rows = any(mask.shape[axis] > 1 and mask.stride(axis) for axis in range(mask.ndim)[-3:-1])
    if mask.dtype != torch.bool or spans_rows:
        cause = f"attention: attn_mask is a {mask.dtype} tensor of the shape {tuple(mask.shape)}"
        remedy = "give a boolean (batch, 1, 1, keys) mask, or use PyTorch's function"
        raise Error("unsupported", cause, remedy)
    wanted = (*query_shape[:-3], *(1, *query_shape)[-3:-1], keys)
    try:
        return mask.expand(wanted)[..., 0, 0, :].reshape(math.prod(wanted[:-3]), keys)
    except RuntimeError:
        cause = f"the shape of attn_mask is {tuple(mask.shape)}"
        raise refusal(cause, f"make it broadcast to {wanted}") from None


def _with_visible_keys_first(call: Call, mask: Tensor) -> Call:
    """Unlike packing, this needs no wait for the device."""
    order = mask.byte().argsort(dim=1, descending=True, stable=True)
    rows = torch.arange(len(mask), device=mask.device)[:, None]
    k, v = (x.transpose(1, 2)[rows, order].transpose(1, 2) for x in (call.k, call.v))
    return call._replace(k=k, v=v, key_ends=mask.sum(dim=1, dtype=torch.int32))
