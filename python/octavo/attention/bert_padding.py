"""Moves PyTorch tensors between padded batches and packed sequences."""

import torch
from torch import Tensor

from octavo.attention._call import refusal

__all__ = ["index_first_axis", "pad_input", "unpad_input"]


def index_first_axis(input: Tensor, indices: Tensor) -> Tensor:
    """The rows of `input` at `indices`."""
    return input.index_select(0, indices)


def unpad_input(
    hidden_states: Tensor, attention_mask: Tensor, unused_mask: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor, int, Tensor]:
    """Packs the tokens of a (batch, tokens, ...) tensor that either mask marks.

    Returns them, their places in the flattened batch, the int32 offsets of the sequences, the
    longest length, and each sequence's count of tokens in `attention_mask` alone.
    """
    wanted = tuple(hidden_states.shape[:2])
    for name, mask in (("attention_mask", attention_mask), ("unused_mask", unused_mask)):
        if mask is not None and mask.shape != wanted:
            raise refusal(f"the shape of {name} is {tuple(mask.shape)}", f"make it {wanted}")
    used = attention_mask.bool()
    kept = used if unused_mask is None else used | unused_mask.bool()
    lengths = kept.sum(dim=1)
    indices = kept.flatten().nonzero().flatten()
    offsets = torch.nn.functional.pad(lengths.cumsum(0, dtype=torch.int32), (1, 0))
    longest = int(lengths.max()) if len(lengths) else 0
    tokens = index_first_axis(hidden_states.flatten(0, 1), indices)
    return tokens, indices, offsets, longest, used.sum(dim=1, dtype=torch.int32)


def pad_input(hidden_states: Tensor, indices: Tensor, batch: int, seqlen: int) -> Tensor:
    """Undoes `unpad_input`, with zeros for the padding."""
    if indices.shape != hidden_states.shape[:1]:
        cause = f"the shape of indices is {tuple(indices.shape)}"
        raise refusal(cause, f"give one for each of the {len(hidden_states)} tokens")
    padded = hidden_states.new_zeros(batch * seqlen, *hidden_states.shape[1:])
    padded[indices] = hidden_states
    return padded.view(batch, seqlen, *hidden_states.shape[1:])
