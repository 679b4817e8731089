"""Attention over a padded batch of PyTorch tensors, by way of packed copies."""

import torch
from torch import Tensor

from octavo.attention import _torch
from octavo.attention._call import Call
from octavo.attention.bert_padding import pad_input


@torch.compiler.disable  # type: ignore[untyped-decorator]  # Its shapes depend on the data.
def attend_segments(call: Call, segments: Tensor) -> Tensor:
    """`segments` is (batch, keys): 0 for padding, and else a number from 1 that rises along a row.

    Queries stand at the last keys and see their own segment. Where nothing depends on a query's
    place, as in cross-attention, each sees its row's keys.
    """
    batch, queries = call.q.shape[:2]
    per_row = max(int(segments.max()), 1) if segments.numel() else 1
    placed = call.causal or call.window_left >= 0 or call.window_right >= 0 or per_row > 1
    query_segments = segments[:, -queries:] if placed else segments.new_ones(batch, queries)
    query_places, query_offsets, most_queries = _pack(query_segments, per_row)
    key_places, key_offsets, most_keys = _pack(segments, per_row)
    packed = call._replace(
        q=call.q[query_places],
        k=call.k[key_places],
        v=call.v[key_places],
        cu_seqlens_q=query_offsets,
        cu_seqlens_k=key_offsets,
        max_seqlen_q=most_queries,
        max_seqlen_k=most_keys,
    )
    rows, columns = query_places
    return pad_input(_torch.output(packed), rows * queries + columns, batch, queries)


def _pack(segments: Tensor, per_row: int) -> tuple[tuple[Tensor, ...], Tensor, int]:
    """The rows and columns of the tokens, the offsets of the sequences, and the longest length."""
    places = segments.nonzero(as_tuple=True)
    numbers = places[0] * per_row + segments[places]  # From 1, so the counts begin with a zero.
    lengths = numbers.bincount(minlength=len(segments) * per_row + 1)
    return places, lengths.cumsum(0, dtype=torch.int32), int(lengths.max())
