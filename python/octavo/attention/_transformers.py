"""attn_implementation="octavo" for transformers.

transformers calls `describe_mask` once a pass, and hands its result to `attend` in every layer.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface, masking_utils

from octavo._errors import Error
from octavo.attention import _torch
from octavo.attention._call import Call
from octavo.attention._segments import attend_segments

Pattern = Callable[..., Any]  # Whether (row, head, query, key) is visible, padding aside.
_PLAIN_PATTERNS = (masking_utils.causal_mask_function, masking_utils.bidirectional_mask_function)


class OctavoMask(NamedTuple):
    """It is no tensor, so a model that applies masks by itself fails and cannot misread it."""

    causal: bool
    reach: int  # Of the window, to each side; -1 for none.
    key_begins: Tensor | None = None  # With these two, the tensors are read in place.
    key_ends: Tensor | None = None
    segments: Tensor | None = None  # For what no ranges describe; see attend_segments.

    @property
    def ndim(self) -> int:
        """transformers leaves a mask with four axes alone."""
        return 4


def register() -> None:
    AttentionInterface.register("octavo", attend)
    AttentionMaskInterface.register("octavo", describe_mask)


def _unsupported(what: str) -> Error:
    cause = f"attention: this model call uses {what}"
    return Error("unsupported", cause, 'load the model with attn_implementation="eager"')


def attend(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: OctavoMask | Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    is_causal: bool | None = None,
    s_aux: Tensor | None = None,
    **others: Any,
) -> tuple[Tensor, None]:
    """Takes (batch, heads, tokens, dim) tensors and returns (batch, tokens, heads, dim)."""
    if others.get("position_bias") is not None:
        raise _unsupported("a position bias")
    if others.get("output_attentions"):
        raise _unsupported("output_attentions")
    if torch.is_autocast_enabled(query.device.type):  # Norms and rotations may leave float32.
        dtype = torch.get_autocast_dtype(query.device.type)
        query, key, value = query.to(dtype), key.to(dtype), value.to(dtype)
    mask = attention_mask
    if not isinstance(mask, OctavoMask):
        causal = getattr(module, "is_causal", True) if is_causal is None else is_causal
        reach = -1 if sliding_window is None else sliding_window - 1
        mask = OctavoMask(causal, reach, segments=None if mask is None else _padding(mask, key))
    q, k, v = query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2)
    options = scaling, mask.causal, mask.reach, mask.reach, softcap or 0.0, dropout
    call = Call(q, k, v, *options, sinks=s_aux, key_begins=mask.key_begins, key_ends=mask.key_ends)
    if mask.segments is not None:
        return attend_segments(call, mask.segments), None
    return _torch.output(call), None


def _padding(mask: Tensor, key: Tensor) -> Tensor:
    """The segments of a mask that the model made by itself."""
    if mask.is_floating_point() or mask.shape != (len(key), key.shape[2]):
        raise _unsupported(f"a {mask.dtype} mask of the shape {tuple(mask.shape)}")
    return mask.bool().long()


def describe_mask(
    batch_size: int,
    q_length: int,
    kv_length: int,
    mask_function: Pattern,
    attention_mask: OctavoMask | Tensor | None = None,
    q_offset: int | Tensor = 0,
    kv_offset: int = 0,
    **others: Any,
) -> OctavoMask | None:
    if isinstance(attention_mask, OctavoMask):  # `generate` made it ahead of the pass.
        return attention_mask
    causal = "allow_is_bidirectional_skip" not in others
    window = others.get("local_size")
    chunk = getattr(others.get("config"), "attention_chunk_size", None)
    if others.get("use_vmap") or (window and window == chunk and kv_offset + kv_length > chunk):
        raise _unsupported("a mask other than a causal one, a window or padding")
    mask = OctavoMask(causal, -1 if window is None else window - causal)
    fills_keys = not causal or (
        isinstance(q_offset, int) and q_offset + q_length == kv_offset + kv_length
    )
    if attention_mask is None and mask_function in _PLAIN_PATTERNS and fills_keys:
        return mask if causal else None

    # A static cache has room after the last query, which nothing may read.
    keys = min(int(q_offset) + q_length - kv_offset, kv_length) if causal else kv_length
    real = torch.ones(batch_size, keys, dtype=torch.bool, device=others.get("device"))
    if attention_mask is not None:
        given = attention_mask[:, kv_offset : kv_offset + keys]
        real &= torch.nn.functional.pad(given, (0, keys - given.shape[1]))
    if mask_function not in _PLAIN_PATTERNS and q_length > 1:
        starts = _sequence_starts(mask_function, real, int(q_offset), q_length, causal)
        if starts.any():
            if keys != q_length:
                raise _unsupported("several sequences in a row, together with a cache")
            numbers = torch.nn.functional.pad(starts.cumsum(1), (1, 0)) + 1
            return mask._replace(segments=numbers * real)
    return mask if keys == kv_length and real.all() else _with_padding(mask, real)


def _sequence_starts(
    pattern: Pattern, real: Tensor, first: int, queries: int, causal: bool
) -> Tensor:
    """Whether each query after the first begins a sequence, as when position_ids start again."""
    rows = torch.arange(len(real), device=real.device)[:, None]
    head = rows.new_zeros(())
    earlier = torch.arange(first, first + queries - 1, device=real.device)[None]
    looks_back: Tensor = pattern(rows, head, earlier + 1, earlier).expand(len(real), -1)
    looks_ahead = pattern(rows, head, earlier, earlier + 1)
    if (looks_ahead != (looks_back & (not causal))).any():
        raise _unsupported("a mask that is causal only in parts")
    return ~looks_back


def _with_padding(mask: OctavoMask, real: Tensor) -> OctavoMask:
    keys = real.shape[1]
    begins = (real.cumsum(1) == 0).sum(1)
    ends = begins + real.sum(1)
    columns = torch.arange(keys, device=real.device)
    has_gaps = (real & (columns >= ends[:, None])).any()
    # A range's end also places the queries. A causal mask hides later padding without it; a window
    # that looks ahead needs both.
    if has_gaps or (mask.reach >= 0 and not mask.causal and (ends < keys).any()):
        return mask._replace(segments=real.long())
    if mask.causal:
        ends = torch.full_like(ends, keys)
    return mask._replace(key_begins=begins.int(), key_ends=ends.int())
