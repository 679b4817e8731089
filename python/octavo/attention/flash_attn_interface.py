"""The functions of flash-attn 2, with its arguments. docs/attention.md describes them.

Each also takes, by keyword, `sinks` and float8's `q_descale`, `k_descale` and `v_descale`.
`deterministic` changes nothing, since every result repeats bit for bit.
"""

import sys
from collections.abc import Sequence
from typing import Any

from octavo._errors import Error
from octavo.attention import _arrays
from octavo.attention._call import Array, Call, refusal

__all__ = [
    "flash_attn_func",
    "flash_attn_kvpacked_func",
    "flash_attn_qkvpacked_func",
    "flash_attn_varlen_func",
    "flash_attn_varlen_kvpacked_func",
    "flash_attn_varlen_qkvpacked_func",
]


def _attend(call: Call, details: bool) -> Any:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(call.q, torch.Tensor):
        import octavo.attention._torch as adapter  # `from` would cost a microsecond more a call.

        results = adapter.attend(call, bool(details))
    else:
        results = _arrays.attend(call, details)
    return tuple(results) if details else results[0]


def _window(window_size: Sequence[int]) -> tuple[int, int]:
    try:
        left, right = window_size
    except (TypeError, ValueError):
        raise refusal(f"window_size is {window_size!r}", "give (left, right)") from None
    return left, right


def _unstack(name: str, stacked: Array, count: int, leading_axes: tuple[str, ...]) -> list[Array]:
    shape = tuple(getattr(stacked, "shape", ()))
    if len(shape) != len(leading_axes) + 3 or shape[-3] != count:
        wanted = f"({', '.join(leading_axes)}, {count}, heads, dim)"
        raise refusal(f"the shape of {name} is {shape}", f"make it {wanted}")
    return [stacked[..., index, :, :] for index in range(count)]


def flash_attn_func(
    q: Array,
    k: Array,
    v: Array,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Array | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
    *,
    sinks: Array | None = None,
    q_descale: Array | None = None,
    k_descale: Array | None = None,
    v_descale: Array | None = None,
) -> Any:
    """Attention over (batch, tokens, heads, dim) arrays.

    Returns the output; with `return_attn_probs`, also the log-sum-exp and the probabilities.
    """
    options = softmax_scale, causal, *_window(window_size), softcap, dropout_p
    per_head = alibi_slopes, sinks, q_descale, k_descale, v_descale
    return _attend(Call(q, k, v, *options, *per_head), return_attn_probs)


def flash_attn_varlen_func(
    q: Array,
    k: Array,
    v: Array,
    cu_seqlens_q: Array,
    cu_seqlens_k: Array,
    max_seqlen_q: int,
    max_seqlen_k: int,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Array | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
    block_table: Array | None = None,
    *,
    sinks: Array | None = None,
    q_descale: Array | None = None,
    k_descale: Array | None = None,
    v_descale: Array | None = None,
) -> Any:
    """Attention over (total tokens, heads, dim) arrays, cut into sequences at int32 offsets."""
    if block_table is not None:
        cause = "attention: block_table is given, but paged keys are not supported"
        raise Error("unsupported", cause, "gather the pages into packed keys and values")
    if cu_seqlens_q is None or cu_seqlens_k is None:
        raise refusal("cu_seqlens_q or cu_seqlens_k is None", "give int32 offsets for both")
    options = softmax_scale, causal, *_window(window_size), softcap, dropout_p
    per_head = alibi_slopes, sinks, q_descale, k_descale, v_descale
    packing = cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k
    return _attend(Call(q, k, v, *options, *per_head, *packing), return_attn_probs)


def flash_attn_qkvpacked_func(
    qkv: Array,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Array | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
    **extras: Array,
) -> Any:
    """`flash_attn_func` on one (batch, tokens, 3, heads, dim) array."""
    q, k, v = _unstack("qkv", qkv, 3, ("batch", "tokens"))
    tail = dropout_p, softmax_scale, causal, window_size, softcap, alibi_slopes, deterministic
    return flash_attn_func(q, k, v, *tail, return_attn_probs, **extras)


def flash_attn_kvpacked_func(
    q: Array,
    kv: Array,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Array | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
    **extras: Array,
) -> Any:
    """`flash_attn_func` with keys and values in one (batch, tokens, 2, heads, dim) array."""
    k, v = _unstack("kv", kv, 2, ("batch", "tokens"))
    tail = dropout_p, softmax_scale, causal, window_size, softcap, alibi_slopes, deterministic
    return flash_attn_func(q, k, v, *tail, return_attn_probs, **extras)


def flash_attn_varlen_qkvpacked_func(
    qkv: Array,
    cu_seqlens: Array,
    max_seqlen: int,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Array | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
    **extras: Array,
) -> Any:
    """`flash_attn_varlen_func` on one (total tokens, 3, heads, dim) array."""
    q, k, v = _unstack("qkv", qkv, 3, ("total tokens",))
    packed = q, k, v, cu_seqlens, cu_seqlens, max_seqlen, max_seqlen
    tail = dropout_p, softmax_scale, causal, window_size, softcap, alibi_slopes, deterministic
    return flash_attn_varlen_func(*packed, *tail, return_attn_probs, **extras)


def flash_attn_varlen_kvpacked_func(
    q: Array,
    kv: Array,
    cu_seqlens_q: Array,
    cu_seqlens_k: Array,
    max_seqlen_q: int,
    max_seqlen_k: int,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Array | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
    **extras: Array,
) -> Any:
    """`flash_attn_varlen_func` with keys and values in one (total tokens, 2, heads, dim) array."""
    k, v = _unstack("kv", kv, 2, ("total tokens",))
    packed = q, k, v, cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k
    tail = dropout_p, softmax_scale, causal, window_size, softcap, alibi_slopes, deterministic
    return flash_attn_varlen_func(*packed, *tail, return_attn_probs, **extras)
