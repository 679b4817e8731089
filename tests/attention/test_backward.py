"""Gradients against plain PyTorch, and the faults that backward passes are known for."""

import random
from itertools import accumulate

import pytest
import torch
from attention.cases import (
    GPU_LENGTHS,
    LENGTHS,
    captured,
    kept_entries,
    poison_free_memory,
    random_heads,
    random_options,
    with_empty_sequences,
)
from attention.oracle import assert_accurate_gradients
from octavo.attention import flash_attn_func, flash_attn_varlen_func


def gradients_of(attend, out_gradient, *tensors):
    leaves = [x.detach().requires_grad_() for x in tensors]
    return torch.autograd.grad(attend(*leaves), leaves, out_gradient)


def check(target, q, k, v, *offsets, out_gradient=None, deterministic=False, **options):
    leaves = [x.detach().requires_grad_() for x in (q, k, v)]
    flags = {"deterministic": deterministic, "return_attn_probs": True}
    if "sinks" in options:
        options["sinks"].requires_grad_()
    if offsets:
        longest = [max(torch.tensor(x).diff().tolist(), default=0) for x in offsets]
        packing = *map(target.integers, offsets), *longest
        out, _, probabilities = flash_attn_varlen_func(*leaves, *packing, **options, **flags)
    else:
        out, _, probabilities = flash_attn_func(*leaves, **options, **flags)
    if "sinks" in options:
        leaves.append(options["sinks"])
    if out_gradient is None:
        out_gradient = target.randn(*out.shape, dtype=out.dtype)
    poison_free_memory(target)

    gradients = torch.autograd.grad(out, leaves, out_gradient)

    kept = kept_entries(probabilities, options)
    assert_accurate_gradients(gradients, out_gradient, q, k, v, *offsets, kept=kept, **options)
    return gradients


def lengths_for(target):
    return {"reference": LENGTHS[:7], "cpu": LENGTHS[:-1]}.get(target.backend, GPU_LENGTHS)


def seeds(first, count):
    return pytest.mark.parametrize("seed", range(first, first + count))


@seeds(200, 48)
def test_random_batches_and_features(target, seed):
    rng = random.Random(seed)
    heads, key_heads, dim, value_dim = random_heads(rng)
    queries, dtype = rng.choice(lengths_for(target)), rng.choice(target.dtypes)
    keys = rng.choice([queries, rng.choice(lengths_for(target))])
    # Over just a few values, plain PyTorch's largest error can be next to nothing by luck.
    batch = max(rng.randint(1, 2), 128 // (min(queries, keys) * min(dim, value_dim)))
    q = target.randn(batch, queries, heads, dim, dtype=dtype)
    k = target.randn(batch, keys, key_heads, dim, dtype=dtype)
    v = target.randn(batch, keys, key_heads, value_dim, dtype=dtype)
    check(target, q, k, v, deterministic=seed % 3 == 0, **random_options(rng, target, batch, heads))


@seeds(300, 32)
def test_random_packed_sequences_and_features(target, seed):
    rng = random.Random(seed)
    heads, key_heads, dim, value_dim = random_heads(rng)
    queries = rng.choices([0, *lengths_for(target)], k=rng.randint(1, 4))
    keys = rng.choice([queries, rng.choices([0, *lengths_for(target)], k=len(queries))])
    offsets = [list(accumulate(counts, initial=0)) for counts in (queries, keys)]
    dtype = rng.choice(target.dtypes)
    q = target.randn(sum(queries), heads, dim, dtype=dtype)
    k = target.randn(sum(keys), key_heads, dim, dtype=dtype)
    v = target.randn(sum(keys), key_heads, value_dim, dtype=dtype)
    options = random_options(rng, target, len(queries), heads)
    check(target, q, k, v, *offsets, deterministic=seed % 3 == 0, **options)


@pytest.mark.parametrize(("keys", "mask"), [(1, {}), (70, {"window_size": (0, 0)})])
def test_queries_that_see_one_key(kernel, keys, mask):
    q = kernel.randn(2, 70, 2, 64, dtype=kernel.half)
    k, v = kernel.randn(2, 2, keys, 2, 64, dtype=kernel.half)
    check(kernel, q, k, v, dropout_p=0.1, **mask)


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("mask", [{}, {"causal": True}, {"window_size": (300, 40)}], ids=str)
@pytest.mark.parametrize("dim", [32, 64, 96, 128, 192, 256])
def test_long_sequences_with_grouped_heads(gpu, dim, mask, deterministic):
    q = gpu.randn(1, 2100, 12, dim)
    k, v = gpu.randn(2, 1, 2100, 4 if dim % 64 else 12, dim)
    check(gpu, q, k, v, deterministic=deterministic, **mask)


@pytest.mark.parametrize("causal", [False, True])
def test_keys_outside_their_range_get_zeros_and_may_hold_nan(target, causal):
    begins, ends = [0, 7, 96, 30], [32, 64, 96, 128]
    q, out_gradient = target.randn(2, 4, 20, 4, 64)
    k, v = target.randn(2, 4, 128, 2, 64)
    for index, (begin, end) in enumerate(zip(begins, ends, strict=True)):
        for x in (k, v):
            x[index, :begin] = x[index, end:] = torch.nan
    ranges = {"key_begins": target.integers(begins), "key_ends": target.integers(ends)}
    poison_free_memory(target)

    dq, dk, dv = gradients_of(
        lambda *x: torch.ops.octavo.attention(*x, causal=causal, **ranges)[0], out_gradient, q, k, v
    )

    assert not dk[k.isnan()].any()
    assert not dv[v.isnan()].any()
    for index, (begin, end) in enumerate(zip(begins, ends, strict=True)):
        row, keys = (None, index), (None, index, slice(begin, end))
        own = dq[row], dk[keys], dv[keys]
        assert_accurate_gradients(own, out_gradient[row], q[row], k[keys], v[keys], causal=causal)


@pytest.mark.parametrize("causal", [False, True])
def test_nan_in_one_packed_sequence_stays_out_of_its_neighbours(target, causal):
    offsets = target.integers([0, 33, 97, 193, 241])
    tensors = target.randn(4, 241, 2, 64)

    def attend(q, k, v):
        packing = offsets, offsets, 96, 96
        return flash_attn_varlen_func(q, k, v, *packing, causal=causal, deterministic=True)

    clean = torch.stack(gradients_of(attend, *tensors))
    tensors[:, 33:97] = tensors[:, 193:] = torch.nan
    gradients = torch.stack(gradients_of(attend, *tensors))

    assert torch.equal(gradients[:, :33], clean[:, :33])
    assert torch.equal(gradients[:, 97:193], clean[:, 97:193])


def test_a_gradient_with_offsets_past_32_bits(target):
    memory = torch.empty(2**31 + 2**13, dtype=target.half, device=target.device)
    q, k, v, dense = target.randn(4, 1, 257, 2, 64, dtype=target.half)
    spread = memory.as_strided(dense.shape, (2**31, 2**23, 64, 1)).copy_(dense)
    check(target, q, k, v, out_gradient=spread)


@pytest.mark.parametrize(
    ("batch", "tokens", "heads", "dim"), [(16400, 1, 16, 64), (1, 2, 65536, 8), (65536, 2, 1, 8)]
)
def test_counts_past_a_grid_limit(kernel, batch, tokens, heads, dim):
    check(kernel, *kernel.randn(3, batch, tokens, heads, dim if kernel.device == "cuda" else 2))


@pytest.mark.parametrize(
    ("batch", "queries", "keys"), [(2, 70, 0), (2, 0, 70), (2, 0, 0), (0, 5, 5)]
)
def test_no_queries_or_no_keys_give_zeros(target, batch, queries, keys):
    q, (k, v) = target.randn(batch, queries, 2, 64), target.randn(2, batch, keys, 2, 64)
    assert not any(gradient.any() for gradient in check(target, q, k, v))


@pytest.mark.parametrize("causal", [False, True])
@with_empty_sequences
def test_empty_sequences_and_rows_of_none(kernel, query_offsets, key_offsets, spare_tokens, causal):
    q = kernel.randn(query_offsets[-1] + spare_tokens, 1, 32)
    k, v = kernel.randn(2, key_offsets[-1] + spare_tokens, 1, 32)

    dq, dk, dv = check(kernel, q, k, v, query_offsets, key_offsets, causal=causal)

    unused = key_offsets[1] if query_offsets[:2] == [0, 0] else key_offsets[0]
    for gradient in (dq[query_offsets[-1] :], dk[:unused], dv[:unused], dk[key_offsets[-1] :]):
        assert not gradient.any()


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("numbers", [(133120, 133120, 133120), (64, -64, 1)])
def test_large_finite_scores(target, numbers, causal):
    out_gradient, *tensors = (target.full((1, 130, 2, 128), number) for number in (1, *numbers))
    gradients = gradients_of(lambda *x: flash_attn_func(*x, causal=causal), out_gradient, *tensors)
    assert all(gradient.isfinite().all() for gradient in gradients)
    if numbers[2] == 1:  # Each query spreads a gradient of 1 over the values.
        assert gradients[2].float().mean().item() == pytest.approx(1, abs=0.02)


STRIDED = {
    "transposed": lambda x: x.transpose(1, 2).contiguous().transpose(1, 2),
    "dim first": lambda x: x.transpose(1, 3).contiguous().transpose(1, 3),
    "sliced": lambda x: torch.cat([x, x], dim=-1)[..., 3 : 3 + x.shape[-1]],
    "every other token": lambda x: x.repeat_interleave(2, dim=1)[:, ::2],
    "of a sum": lambda x: x.new_ones(()).expand(x.shape),
    "of a sum over tokens": lambda x: x[:, :1].expand(x.shape),
}


@pytest.mark.parametrize("dim", [64, 59])
@pytest.mark.parametrize("layout", STRIDED)
def test_strided_gradients(kernel, layout, dim):
    q, k, v, dense = kernel.randn(4, 2, 70, 3, dim)
    check(kernel, q, k, v, out_gradient=STRIDED[layout](dense), causal=True)


def test_strided_and_broadcast_inputs(kernel):
    q = kernel.randn(2, 4, 70, 64).transpose(1, 2)
    k, v = kernel.randn(2, 1, 90, 1, 64).expand(2, 2, 90, 2, 64)
    check(kernel, q, k, v)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("dim", [128, 256])
def test_gradients_repeat_bit_for_bit(kernel, dim, causal):
    tokens = 2048 if kernel.device == "cuda" else 96
    out_gradient, q = kernel.randn(2, 2, tokens, 16, dim)
    k, v = kernel.randn(2, 2, tokens, 2, dim)

    def attend(q, k, v):
        return flash_attn_func(q, k, v, causal=causal, deterministic=True)

    first = gradients_of(attend, out_gradient, q, k, v)
    for _ in range(10 if kernel.device == "cuda" else 2):
        assert all(map(torch.equal, gradients_of(attend, out_gradient, q, k, v), first))


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize(
    "offsets", [[0, 900, 50], [-5, 20, 100], [0, 2**31 - 1, -(2**31)], [100, 50, 0], [0, 99, 100]]
)
def test_wrong_offsets_on_a_gpu_do_no_harm(gpu, offsets, deterministic):
    out_gradient, q, k, v = gpu.randn(4, 100, 2, 64)
    packing = *[gpu.integers(offsets)] * 2, 50, 50
    gradients_of(
        lambda *x: flash_attn_varlen_func(*x, *packing, deterministic=deterministic),
        *(out_gradient, q, k, v),
    )
    check(gpu, q, k, v, [0, 50, 100], [0, 50, 100], deterministic=deterministic)


@pytest.mark.parametrize("deterministic", [False, True])
def test_a_graph_on_a_stream_follows_lengths_that_change_between_replays(gpu, deterministic):
    tensors = gpu.randn(4, 600, 4, 64)
    offsets = gpu.integers([0, 200, 400, 600])

    def attend(q, k, v):
        packing = offsets, offsets, 600, 600
        return flash_attn_varlen_func(q, k, v, *packing, causal=True, deterministic=deterministic)

    graph, gradients = captured(lambda: gradients_of(attend, *tensors))
    for cuts in ([0, 200, 400, 600], [0, 1, 1, 590], [0, 600, 600, 600], [0, 129, 300, 301]):
        offsets.copy_(gpu.integers(cuts))
        graph.replay()
        assert_accurate_gradients(gradients, *tensors, cuts, cuts, causal=True)
