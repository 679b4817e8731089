"""The faults that attention libraries are known for."""

import pytest
import torch
from attention.cases import captured, poison_free_memory, with_empty_sequences
from attention.oracle import assert_accurate
from octavo.attention import flash_attn_func, flash_attn_varlen_func


@pytest.mark.parametrize("causal", [False, True])
def test_nan_past_a_length_stays_out(target, causal):
    lengths = [32, 64, 96, 48]
    q = target.randn(4, 5, 8, 64)
    k, v = target.randn(2, 4, 128, 8, 64)
    for index, length in enumerate(lengths):
        k[index, length:] = v[index, length:] = torch.nan

    out = torch.ops.octavo.attention(q, k, v, causal=causal, key_ends=target.integers(lengths))[0]

    for index, length in enumerate(lengths):
        history = k[None, index, :length], v[None, index, :length]
        assert_accurate(out[None, index], q[None, index], *history, causal=causal)
        assert_accurate(flash_attn_func(q[None, index], *history), q[None, index], *history)


@pytest.mark.parametrize("causal", [False, True])
def test_nan_in_one_packed_sequence_stays_out_of_its_neighbours(target, causal):
    offsets = target.integers([0, 33, 97, 193, 241])
    q, k, v = target.randn(3, 241, 8, 64)
    clean = flash_attn_varlen_func(q, k, v, offsets, offsets, 96, 96, causal=causal)
    for x in (q, k, v):
        x[33:97] = x[193:] = torch.nan

    out = flash_attn_varlen_func(q, k, v, offsets, offsets, 96, 96, causal=causal)

    assert torch.equal(out[:33], clean[:33])
    assert torch.equal(out[97:193], clean[97:193])
    assert out[33:97].isnan().all()


@pytest.mark.parametrize(
    ("shape", "strides"),
    [((1, 257, 2, 64), (0, 2**23, 64, 1)), ((3, 20, 2, 64), (2**30, 128, 64, 1))],
    ids=["rows", "batches"],
)
def test_offsets_past_32_bits(target, shape, strides):
    # Only the pages that are written take memory on the CPU.
    memory = torch.empty(2**31 + 2**13, dtype=target.half, device=target.device)
    dense = target.randn(*shape, dtype=target.half)
    spread = memory.as_strided(shape, strides).copy_(dense)
    expected = flash_attn_func(dense, dense, dense)
    assert torch.equal(flash_attn_func(spread, spread, spread), expected)


def test_no_keys_give_zeros_and_an_infinite_log_sum_exp(target):
    q, k = target.randn(2, 70, 2, 64), target.randn(2, 0, 2, 64)
    poison_free_memory(target)
    out, log_sum_exp, _ = flash_attn_func(q, k, k, return_attn_probs=True)
    assert torch.equal(out, torch.zeros_like(q))
    assert (log_sum_exp == torch.inf).all()


@pytest.mark.parametrize("shape", [(0, 5, 2, 64), (2, 0, 2, 64)])
def test_no_queries_give_an_empty_result(target, shape):
    q, k = target.randn(*shape), target.randn(shape[0], 7, 2, 64)
    assert flash_attn_func(q, k, k).shape == shape


@pytest.mark.parametrize("causal", [False, True])
@with_empty_sequences
def test_empty_sequences_and_rows_of_none(target, query_offsets, key_offsets, spare_tokens, causal):
    q = target.randn(query_offsets[-1] + spare_tokens, 1, 32)
    k, v = target.randn(2, key_offsets[-1] + spare_tokens, 1, 32)
    packing = target.integers(query_offsets), target.integers(key_offsets), 1208, 3072
    poison_free_memory(target)

    out, log_sum_exp, _ = flash_attn_varlen_func(
        q, k, v, *packing, causal=causal, return_attn_probs=True
    )

    assert_accurate(
        out, q, k, v, query_offsets, key_offsets, log_sum_exp=log_sum_exp, causal=causal
    )


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("tokens", [3, 200])
@pytest.mark.parametrize("numbers", [(133120, 133120, 133120), (64, -64, 1)])
def test_large_finite_scores(target, numbers, tokens, causal):
    q, k, v = (target.full((1, tokens, 2, 128), number) for number in numbers)
    assert torch.equal(flash_attn_func(q, k, v, causal=causal), v)


@pytest.mark.parametrize(("batch", "heads"), [(1, 65536), (65536, 1)])
def test_counts_past_a_grid_limit(target, batch, heads):
    q, k, v = target.randn(3, batch, 2, heads, 8)
    assert_accurate(flash_attn_func(q, k, v), q, k, v)


def test_65536_packed_sequences(target):
    q, k, v = target.randn(3, 65536, 2, 1, 8)
    offsets = target.integers(range(0, 2 * 65536 + 1, 2))
    out = flash_attn_varlen_func(*(x.flatten(0, 1) for x in (q, k, v)), offsets, offsets, 2, 2)
    assert_accurate(out.view_as(q), q, k, v)


@pytest.mark.parametrize("dim", [128, 256])
def test_results_repeat_bit_for_bit(kernel, dim):
    tokens = 2048 if kernel.device == "cuda" else 256
    q = kernel.randn(2, tokens, 16, dim)
    k, v = kernel.randn(2, 2, tokens, 2, dim)
    first = flash_attn_func(q, k, v, causal=True, deterministic=True)
    for _ in range(3):
        assert torch.equal(flash_attn_func(q, k, v, causal=True, deterministic=True), first)


def test_a_result_does_not_depend_on_the_room_after_the_keys(target):
    q = target.randn(1, 1, 4, 64)
    k, v = target.randn(2, 1, 2048, 2, 64)
    for length in (1, 2, 63, 129, 1000, 2048):
        results = []
        for capacity in (2048, 5000):
            cache = q.new_full((2, 1, capacity, 2, 64), torch.nan)
            cache[0, :, :length], cache[1, :, :length] = k[:, :length], v[:, :length]
            poison_free_memory(target)
            ends = target.integers([length])
            results.append(torch.ops.octavo.attention(q, *cache, key_ends=ends)[0])
        assert torch.equal(*results)
        assert_accurate(results[0], q, k[:, :length], v[:, :length])


def test_long_sums_keep_their_accuracy(target):
    narrowest = torch.float8_e4m3fn if target.takes_float8 else target.half
    dim = 128 if target.device == "cuda" else 16
    q = (0.1 * torch.randn(1, 4, 1, dim)).to(target.device, narrowest)
    k = target.randn(1, 131072, 1, dim, dtype=narrowest)
    v = torch.ones(k.shape).to(k)
    assert (flash_attn_func(q, k, v).float() - 1).abs().max() <= 2**-6


@pytest.mark.parametrize(
    "offsets", [[0, 900, 50], [-5, 20, 100], [0, 2**31 - 1, -(2**31)], [100, 50, 0], [0, 99, 100]]
)
def test_wrong_offsets_on_a_gpu_read_nothing_outside_the_tensors(gpu, offsets):
    guarded = torch.full((3, 1100, 2, 64), torch.nan, dtype=gpu.half, device="cuda")
    q, k, v = guarded[:, 500:600].normal_()
    wrong, right = gpu.integers(offsets), gpu.integers([0, 50, 100])
    assert flash_attn_varlen_func(q, k, v, right, wrong, 50, 50).isfinite().all()
    flash_attn_varlen_func(q, k, v, wrong, wrong, 50, 50)
    out = flash_attn_varlen_func(q, k, v, right, right, 50, 50)
    assert_accurate(out, q, k, v, [0, 50, 100], [0, 50, 100])


def test_the_call_joins_the_current_stream(gpu):
    q, k, v = gpu.randn(3, 2, 300, 4, 64)
    late = torch.zeros_like(v)
    flash_attn_func(q, k, v)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(20_000_000)
        out = flash_attn_func(q, k, late.copy_(v))
    torch.cuda.synchronize()
    assert_accurate(out, q, k, v)


def test_a_graph_follows_lengths_that_change_between_replays(gpu):
    q, k, v = gpu.randn(3, 600, 4, 64)
    offsets = gpu.integers([0, 200, 400, 600])
    graph, out = captured(
        lambda: flash_attn_varlen_func(q, k, v, offsets, offsets, 600, 600, causal=True)
    )
    for cuts in ([0, 200, 400, 600], [0, 1, 1, 590], [0, 600, 600, 600], [0, 129, 300, 301]):
        offsets.copy_(gpu.integers(cuts))
        graph.replay()
        assert_accurate(out, q, k, v, cuts, cuts, causal=True)


def test_a_graph_drops_other_entries_at_each_replay(gpu):
    q, k, v = gpu.randn(3, 1, 128, 2, 64)
    graph, out = captured(lambda: flash_attn_func(q, k, v, 0.5))
    graph.replay()
    first = out.clone()
    graph.replay()
    assert not torch.equal(out, first)
