"""Rotary position embeddings on PyTorch tensors."""

import torch
from torch import Tensor

from octavo.attention._call import refusal

__all__ = ["apply_rotary_emb"]


def apply_rotary_emb(
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    interleaved: bool = False,
    inplace: bool = False,
    seqlen_offsets: int | Tensor = 0,
    cu_seqlens: Tensor | None = None,
    max_seqlen: int | None = None,
) -> Tensor:
    """Rotates pairs among the first dims of `x` by the angles of each token's position.

    `x` is (batch, tokens, heads, dim), or (total tokens, heads, dim) with `cu_seqlens`. The tables
    are (positions, pairs). Pairs are (0, 1), (2, 3)... when `interleaved`, and else (i, i + pairs).
    A sequence starts at the position `seqlen_offsets`: one number, or one for each sequence.
    `max_seqlen` is not needed.
    """
    _check_shapes(x, cos, sin, seqlen_offsets, cu_seqlens)
    if cu_seqlens is None and isinstance(seqlen_offsets, int):
        end = seqlen_offsets + x.shape[1]
        _check_positions(seqlen_offsets, end - 1, len(cos))
        cos, sin = cos[seqlen_offsets:end], sin[seqlen_offsets:end]
    else:
        cos, sin = _look_up(cos, sin, *_positions(x, seqlen_offsets, cu_seqlens))

    pairs = cos.shape[-1]
    first = slice(0, 2 * pairs, 2) if interleaved else slice(pairs)
    second = slice(1, 2 * pairs, 2) if interleaved else slice(pairs, 2 * pairs)
    exact = torch.promote_types(x.dtype, torch.float32)
    cos, sin = cos[..., None, :].to(exact), sin[..., None, :].to(exact)
    a, b = x[..., first], x[..., second]
    rotated = a * cos - b * sin, a * sin + b * cos
    out = x if inplace else x.clone()
    out[..., first], out[..., second] = rotated
    return out


def _check_shapes(
    x: Tensor, cos: Tensor, sin: Tensor, starts: int | Tensor, offsets: Tensor | None
) -> None:
    if x.ndim != (4 if offsets is None else 3):
        wanted = "(batch, tokens, heads, dim), or (total tokens, heads, dim) with cu_seqlens"
        raise refusal(f"the shape of x is {tuple(x.shape)}", f"make it {wanted}")
    if cos.ndim != 2 or cos.shape != sin.shape or 2 * cos.shape[1] > x.shape[-1] or not len(cos):
        cause = f"the shapes of cos and sin are {tuple(cos.shape)} and {tuple(sin.shape)}"
        raise refusal(cause, f"make both (positions, at most {x.shape[-1] // 2})")
    sequences = len(x) if offsets is None else len(offsets) - 1
    if isinstance(starts, Tensor) and starts.shape != (sequences,):
        cause = f"the shape of seqlen_offsets is {tuple(starts.shape)}"
        raise refusal(cause, f"make it ({sequences},)")


def _check_positions(first: int, last: int, count: int) -> None:
    if first < 0 or last >= count:
        cause = f"seqlen_offsets and x ask for the positions from {first} to {last}"
        raise refusal(cause, f"cos and sin hold only those from 0 to {count - 1}")


def _positions(x: Tensor, starts: int | Tensor, offsets: Tensor | None) -> tuple[Tensor, Tensor]:
    """Each token's position, and whether it belongs to a sequence."""
    if offsets is None:
        positions = torch.arange(x.shape[1], device=x.device) + torch.as_tensor(starts)[:, None]
        return positions, torch.ones_like(positions, dtype=torch.bool)
    tokens = torch.arange(len(x), device=x.device)
    sequences = torch.bucketize(tokens, offsets[1:-1], right=True)
    inside = (tokens >= offsets[0]) & (tokens < offsets[-1])
    start = starts[sequences] if isinstance(starts, Tensor) else starts
    return tokens - offsets[sequences] + start, inside


def _look_up(cos: Tensor, sin: Tensor, positions: Tensor, inside: Tensor) -> tuple[Tensor, Tensor]:
    # A check would make a GPU wait. There, as in flash-attn, tokens past the tables do not turn.
    if positions.is_cpu and not torch.compiler.is_compiling() and inside.any():
        _check_positions(int(positions[inside].min()), int(positions[inside].max()), len(cos))
    rows = positions.clamp(0, len(cos) - 1)
    turns = (inside & (rows == positions))[..., None]
    return cos[rows].where(turns, 1), sin[rows].where(turns, 0)
