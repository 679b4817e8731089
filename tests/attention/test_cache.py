"""flash_attn_with_kvcache and paged keys against plain PyTorch, and their known faults."""

import random
from itertools import accumulate

import pytest
import torch
from attention.cases import captured, poison_free_memory, random_heads, random_options
from attention.oracle import assert_accurate, largest_error, plain_attention
from octavo import attention
from octavo.attention import flash_attn_varlen_func, flash_attn_with_kvcache
from octavo.attention.layers.rotary import apply_rotary_emb

NO_PAGE = -(2**31)


def laid_out(target, histories, room, places):
    """A cache of NaN with each history's tokens at its `places`, a pair of index tensors."""
    cache = histories[0].new_full((*room, *histories[0].shape[1:]), torch.nan)
    for history, (rows, tokens) in zip(histories, places, strict=True):
        cache[rows.to(target.device), tokens.to(target.device)] = history
    return cache


def paged(target, spans, page_size, spare_pages=1):
    """The cache's first two sizes, the places of the tokens in `spans`, and the table."""
    width = -(-max(span.stop for span in spans) // page_size) + spare_pages
    table = torch.randperm(len(spans) * width, dtype=torch.int32).view(len(spans), width)
    places = []
    for row, span in zip(table, spans, strict=True):
        tokens = torch.arange(span.start, span.stop)
        places.append((row[tokens // page_size].long(), tokens % page_size))
        row[-(-span.stop // page_size) :] = NO_PAGE
    return (table.numel(), page_size), places, table.to(target.device)


def assert_like_plain(out, queries, keys, values, log_sum_exp=None, **options):
    """The rule for the whole batch, whose sequences differ in length. Factor: three."""
    results = []
    for dtype in (torch.float64, out.dtype):
        rows = []
        for index, tensors in enumerate(zip(queries, keys, values, strict=True)):
            own = {
                name: x[index : index + 1] if torch.is_tensor(x) and x.ndim > 1 else x
                for name, x in options.items()
            }
            rows.append(plain_attention(*(x[None].to(dtype) for x in tensors), **own))
        results.append([torch.cat(parts) for parts in zip(*rows, strict=True)])
    (exact, exact_log_sum_exp), (plain, _) = results
    assert (out.shape, out.dtype) == (plain.shape, queries[0].dtype)
    assert largest_error(out, exact) <= 3 * largest_error(plain, exact) + 1e-5
    if log_sum_exp is not None:  # A rotated query may or may not be rounded.
        tolerance = 1e-4 if out.dtype == torch.float32 else 2e-2
        torch.testing.assert_close(
            log_sum_exp.double(), exact_log_sum_exp, atol=tolerance, rtol=tolerance
        )


def rotary_tables(target, positions, pairs, dtype):
    angles = 7 * torch.rand(positions, pairs)
    return angles.cos().to(target.device, dtype), angles.sin().to(target.device, dtype)


@pytest.mark.parametrize("seed", range(400, 480))
def test_random_caches_and_features(target, seed):
    rng = random.Random(seed)
    _, key_heads, dim, value_dim = random_heads(rng)
    heads, dtype = key_heads * rng.choice([1, 2, 3, 4, 8]), rng.choice(target.dtypes)
    queries = rng.choice([1, 1, 1, 2, 5, 17, 130 if target.device == "cuda" else 33])
    batch = max(rng.randint(1, 3), 32 // (queries * heads * value_dim))
    new = rng.choice([0, queries, queries, rng.randint(1, 20)])
    longest = rng.choice([3, 70, 300, 5000 if target.device == "cuda" else 600])
    lengths = [rng.randint(0, longest) for _ in range(batch)]
    options = random_options(rng, target, batch, heads)
    options.pop("dropout_p", None)
    cache = {
        "num_splits": rng.choice([0, 0, 1, 2, 7, 200]),
        "cache_seqlens": target.integers(lengths),
    }
    if rng.random() < 0.2:
        lengths, cache["cache_seqlens"] = [lengths[0]] * batch, lengths[0]
    pads = [0] * batch
    if rng.random() < 0.3:
        pads = [rng.randint(0, length) for length in lengths]
        cache["cache_leftpad"] = target.integers(pads)
    spans = [range(pad, length + new) for pad, length in zip(pads, lengths, strict=True)]
    if rng.random() < 0.45:
        room, places, cache["block_table"] = paged(target, spans, rng.choice([16, 17, 48, 64, 256]))
    else:
        room, rows = (batch + 2, max(lengths) + new + rng.choice([0, 9])), range(batch)
        if rng.random() < 0.4:
            rows = rng.sample(range(batch + 2), batch)
            cache["cache_batch_idx"] = target.integers(rows)
        places = [
            (torch.tensor(row), torch.arange(span.start, span.stop))
            for row, span in zip(rows, spans, strict=True)
        ]
    q = target.randn(batch, queries, heads, dim, dtype=dtype)
    keys = [target.randn(len(span), key_heads, dim, dtype=dtype) for span in spans]
    values = [target.randn(len(span), key_heads, value_dim, dtype=dtype) for span in spans]
    if new:
        cache["k"], cache["v"] = (torch.stack([x[-new:] for x in xs]) for xs in (keys, values))
    turned = q
    if new and dim > 1 and rng.random() < 0.6:
        pairs = rng.choice([dim // 2, rng.randint(1, dim // 2)])
        positions = max(lengths) + max(new, queries)
        tables = rotary_tables(target, positions, pairs, rng.choice([dtype, torch.float32]))
        rotary = *tables, rng.random() < 0.5
        cache |= zip(("rotary_cos", "rotary_sin", "rotary_interleaved"), rotary, strict=True)
        starts = target.integers(lengths)
        for key, last in zip(
            keys, apply_rotary_emb(cache["k"], *rotary, False, starts), strict=True
        ):
            key[-new:] = last
        advances = "causal" in options or options.get("window_size", (-1, -1)) != (-1, -1)
        in_order = q if advances else q.view(batch, 1, -1, dim)
        turned = apply_rotary_emb(in_order, *rotary, False, starts).view_as(q)
    expected = [laid_out(target, xs, room, places) for xs in (keys, values)]
    unwritten = torch.full((new, 1, 1), torch.nan, device=target.device, dtype=dtype)
    k_cache, v_cache = (
        laid_out(
            target,
            [torch.cat([x[: len(x) - new], unwritten.expand(-1, *x.shape[1:])]) for x in xs],
            room,
            places,
        )
        for xs in (keys, values)
    )
    given = q.clone()

    out, log_sum_exp = flash_attn_with_kvcache(
        given, k_cache, v_cache, **cache, **options, return_softmax_lse=True
    )

    assert attention.last_backend() == target.backend
    assert torch.equal(given, q)
    torch.testing.assert_close(k_cache, expected[0], equal_nan=True)
    torch.testing.assert_close(v_cache, expected[1], equal_nan=True, atol=0, rtol=0)
    assert_like_plain(out, turned, keys, values, log_sum_exp, **options)


@pytest.mark.parametrize("seed", range(500, 520))
def test_random_packed_queries_over_pages(target, seed):
    rng = random.Random(seed)
    heads, key_heads, dim, value_dim = random_heads(rng)
    lengths = [0, 1, 17, 64, 129, *([300, 1025] if target.device == "cuda" else [])]
    queries = [*rng.choices(lengths, k=rng.randint(0, 3)), 40]
    counts = [rng.choice([count, count + rng.choice(lengths)]) for count in queries]
    offsets = [list(accumulate(x, initial=0)) for x in (queries, counts)]
    dtype = rng.choice(target.dtypes)
    q = target.randn(sum(queries) + seed % 2, heads, dim, dtype=dtype)
    k = target.randn(sum(counts), key_heads, dim, dtype=dtype)
    v = target.randn(sum(counts), key_heads, value_dim, dtype=dtype)
    room, places, table = paged(target, [range(n) for n in counts], rng.choice([16, 24, 64, 256]))
    pages = [laid_out(target, x.split(counts), room, places) for x in (k, v)]
    options = random_options(rng, target, len(queries), heads)
    options.pop("dropout_p", None)
    packing = *map(target.integers, offsets), max(queries), max(counts)
    poison_free_memory(target)

    out, log_sum_exp, _ = flash_attn_varlen_func(
        q, *pages, *packing, **options, return_attn_probs=True, block_table=table[:, :-1]
    )

    assert_accurate(out, q, k, v, *offsets, log_sum_exp=log_sum_exp, **options)


def histories(cache, lengths):
    return [row[:length] for row, length in zip(cache, lengths, strict=True)]


def check(target, q, k_cache, v_cache, lengths, num_splits=0, **options):
    cache = {"cache_seqlens": target.integers(lengths), "num_splits": num_splits}
    out = flash_attn_with_kvcache(q, k_cache, v_cache, **cache, **options)
    assert_like_plain(out, q, histories(k_cache, lengths), histories(v_cache, lengths), **options)
    return out


@pytest.mark.parametrize("queries", [1, 5])
def test_nan_past_a_length_stays_out(target, queries):
    lengths = [32, 64, 96, 48]
    cache = target.randn(2, 4, 128, 8, 64)
    for index, length in enumerate(lengths):
        cache[:, index, length:] = torch.nan
    check(target, target.randn(4, queries, 8, 64), *cache, lengths, causal=True)


def test_without_lengths_the_cache_is_full(target):
    q, (k, v) = target.randn(2, 1, 8, 64), target.randn(2, 2, 300, 2, 64)
    assert_accurate(flash_attn_with_kvcache(q, k, v), q, k, v, factor=3)


def test_one_long_sequence_among_short_ones(kernel):
    lengths = [3, 0, 40_000 if kernel.device == "cuda" else 3000, 1, 130]
    cache = kernel.randn(2, 5, max(lengths), 2, 128)
    check(kernel, kernel.randn(5, 1, 8, 128), *cache, lengths)


@pytest.mark.parametrize("dim", [64, 59])
def test_steps_of_one_token_give_what_one_causal_pass_gives(kernel, dim):
    q, (k, v) = kernel.randn(2, 40, 4, dim), kernel.randn(2, 2, 40, 2, dim)
    tables = rotary_tables(kernel, 40, 16, q.dtype)
    cache = q.new_full((2, 40, 2, 2, dim), torch.nan).unbind(2)
    steps = [
        flash_attn_with_kvcache(
            q[:, a:b], *cache, k[:, a:b], v[:, a:b], *tables, cache_seqlens=a, causal=True
        )
        for a, b in [(0, 30), *((token, token + 1) for token in range(30, 40))]
    ]
    q, k = (apply_rotary_emb(x, *tables, interleaved=True) for x in (q, k))
    assert_accurate(torch.cat(steps, dim=1), q, k, v, factor=3, causal=True)


def test_a_cache_that_has_to_be_copied_is_still_written(kernel):
    cache = kernel.randn(2, 1, 64, 2, 20).transpose(2, 4)
    q, k, v = kernel.randn(3, 1, 1, 2, 64)
    out = flash_attn_with_kvcache(q, *cache, k, v, cache_seqlens=19)
    assert torch.equal(cache[:, :, 19:], torch.stack([k, v]))
    assert_accurate(out, q, *cache, factor=3)


def test_a_cache_with_offsets_past_32_bits(target):
    memory = torch.empty(2**31 + 2**14, dtype=target.half, device=target.device)
    dense = target.randn(2, 3, 20, 2, 64, dtype=target.half)
    spread = memory.as_strided(dense.shape, (2**13, 2**30, 128, 64, 1)).copy_(dense)
    q, k, v = target.randn(3, 3, 1, 2, 64, dtype=target.half)
    lengths = target.integers([19, 5, 12])
    out = flash_attn_with_kvcache(q, *spread, k, v, cache_seqlens=lengths)
    assert torch.equal(out, flash_attn_with_kvcache(q, *dense, k, v, cache_seqlens=lengths))
    assert torch.equal(spread, dense)


@pytest.mark.parametrize(("batch", "heads"), [(1, 65536), (65536, 1)])
def test_counts_past_a_grid_limit(kernel, batch, heads):
    q, k, v = kernel.randn(3, batch, 1, heads, 8)
    cache = kernel.randn(2, batch, 2, heads, 8)
    out = flash_attn_with_kvcache(q, *cache, k, v, cache_seqlens=kernel.integers([1] * batch))
    assert torch.equal(cache[:, :, 1:], torch.stack([k, v]))
    assert_accurate(out, q, *cache, factor=3)


@pytest.mark.parametrize(("capacity", "length"), [(0, None), (50, 0), (50, [0, 0])])
def test_an_empty_cache_gives_zeros(target, capacity, length):
    q = target.randn(2, 1, 2, 64)
    cache = q.new_full((2, capacity, 2, 64), torch.nan)
    length = target.integers(length) if isinstance(length, list) else length
    poison_free_memory(target)
    out, log_sum_exp = flash_attn_with_kvcache(
        q, cache, cache, cache_seqlens=length, return_softmax_lse=True
    )
    assert not out.any()
    assert (log_sum_exp == torch.inf).all()


@pytest.mark.parametrize("numbers", [(133120, 133120, 133120), (64, -64, 1)])
def test_large_finite_scores(target, numbers):
    q, k, v = (target.full((1, 2000, 2, 128), number) for number in numbers)
    assert torch.equal(flash_attn_with_kvcache(q[:, :1], k, v), v[:, :1])


@pytest.mark.parametrize("num_splits", [0, 5])
def test_neither_old_memory_nor_the_capacity_changes_a_result(kernel, num_splits):
    q, history = kernel.randn(1, 1, 4, 64), kernel.randn(2, 1, 2048, 2, 64)
    for length in (2048, 1, 2, 63, 1000, 129, 2047):
        results = []
        for capacity in (2048, 5000):
            cache = q.new_full((2, 1, capacity, 2, 64), torch.nan)
            cache[:, :, :length] = history[:, :, :length]
            poison_free_memory(kernel)
            results.append(check(kernel, q, *cache, [length], num_splits))
        assert torch.equal(*results)


WILD = [[-1, 2**31 - 1], [-(2**31), 64], [65, 1000], [2, -7]]


@pytest.mark.parametrize("queries", [1, 150])
@pytest.mark.parametrize("wrong", WILD)
@pytest.mark.parametrize(
    "name", ["cache_seqlens", "cache_batch_idx", "cache_leftpad", "block_table"]
)
def test_wrong_integers_on_a_gpu_touch_nothing_outside_the_cache(gpu, name, wrong, queries):
    guarded = torch.full((2, 6, 192, 2, 64), torch.nan, dtype=gpu.half, device="cuda")
    cache = guarded[:, 2:4, 64:128].normal_()
    tables = guarded.new_full((2, 192, 16), torch.nan)[:, 64:128].fill_(0.5)
    q, (k, v) = gpu.randn(2, queries, 4, 64), gpu.randn(2, 2, 3, 2, 64)
    integers = {"cache_seqlens": gpu.integers([40, 61])}
    integers[name] = gpu.integers([wrong, wrong[::-1]] if name == "block_table" else wrong)

    out = flash_attn_with_kvcache(q, *cache, k, v, *tables, **integers, causal=True)

    assert out.isfinite().all()
    assert guarded.isfinite().sum() == cache.numel() == cache.isfinite().sum()


def test_the_call_joins_the_current_stream(gpu):
    q, (k, v) = gpu.randn(1, 1, 8, 64), gpu.randn(2, 1, 3000, 2, 64)
    late = torch.zeros_like(v)
    flash_attn_with_kvcache(q, k, v)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(20_000_000)
        out = flash_attn_with_kvcache(q, k, late.copy_(v))
    torch.cuda.synchronize()
    assert_accurate(out, q, k, v, factor=3)


@pytest.mark.parametrize("page_size", [None, 16])
def test_a_graph_follows_lengths_that_change_between_replays(gpu, page_size):
    q, (k, v) = gpu.randn(3, 1, 8, 128), gpu.randn(2, 3, 1, 2, 128)
    cache = gpu.randn(2, 3, 4096, 2, 128)
    lengths, table, given = gpu.integers([5, 5, 5]), None, cache
    if page_size:
        table = gpu.integers(range(3 * 4096 // page_size)).view(3, -1)
        given = cache.view(2, -1, page_size, 2, 128)
    graph, out = captured(
        lambda: flash_attn_with_kvcache(q, *given, k, v, cache_seqlens=lengths, block_table=table)
    )
    for counts in ([5, 5, 5], [4095, 0, 700], [0, 0, 0], [128, 4000, 127]):
        lengths.copy_(gpu.integers(counts))
        graph.replay()
        keys, values = (histories(x, [count + 1 for count in counts]) for x in cache)
        assert torch.equal(torch.stack([x[-1:] for x in keys]), k)
        assert_like_plain(out, q, keys, values)
