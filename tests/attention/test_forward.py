"""Results against plain PyTorch, on every back end."""

import random
from itertools import accumulate

import pytest
import torch
from attention.cases import GPU_LENGTHS, LENGTHS, kept_entries, random_heads, random_options
from attention.oracle import assert_accurate, plain_attention, plain_varlen_attention
from octavo import Error, attention
from octavo.attention import flash_attn_func, flash_attn_varlen_func


@pytest.mark.parametrize("seed", range(60))
def test_random_batches_and_features(target, seed):
    rng = random.Random(seed)
    heads, key_heads, dim, value_dim = random_heads(rng)
    lengths = GPU_LENGTHS if target.device == "cuda" else LENGTHS
    batch, queries, dtype = rng.randint(1, 2), rng.choice(lengths), rng.choice(target.dtypes)
    keys = rng.choice([queries, rng.choice(lengths)])
    # Over just a few values, plain PyTorch's largest error can be next to nothing by luck.
    batch = max(batch, 64 // (queries * heads * value_dim))
    q = target.randn(batch, queries, heads, dim, dtype=dtype)
    k = target.randn(batch, keys, key_heads, dim, dtype=dtype)
    v = target.randn(batch, keys, key_heads, value_dim, dtype=dtype)
    options = random_options(rng, target, batch, heads)

    out, log_sum_exp, probabilities = flash_attn_func(q, k, v, **options, return_attn_probs=True)

    assert attention.last_backend() == target.backend
    kept = kept_entries(probabilities, options)
    assert_accurate(out, q, k, v, log_sum_exp=log_sum_exp, kept=kept, **options)


@pytest.mark.parametrize("seed", range(100, 140))
def test_random_packed_sequences_and_features(target, seed):
    rng = random.Random(seed)
    heads, key_heads, dim, value_dim = random_heads(rng)
    lengths = [0, *(GPU_LENGTHS if target.device == "cuda" else LENGTHS[:-3])]
    queries = rng.choices(lengths, k=rng.randint(1, 5))
    keys = rng.choice([queries, rng.choices(lengths, k=len(queries))])
    offsets = [list(accumulate(counts, initial=0)) for counts in (queries, keys)]
    dtype = rng.choice(target.dtypes)
    q = target.randn(sum(queries), heads, dim, dtype=dtype)
    k = target.randn(sum(keys), key_heads, dim, dtype=dtype)
    v = target.randn(sum(keys), key_heads, value_dim, dtype=dtype)
    options = random_options(rng, target, len(queries), heads)
    packing = *map(target.integers, offsets), max(queries), max(keys)

    out, log_sum_exp, probabilities = flash_attn_varlen_func(
        q, k, v, *packing, **options, return_attn_probs=True
    )

    kept = kept_entries(probabilities, options)
    assert_accurate(out, q, k, v, *offsets, log_sum_exp=log_sum_exp, kept=kept, **options)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("dim", [32, 64, 128, 256])
def test_long_sequences_with_grouped_heads(kernel, dim, causal):
    tokens, heads = (2100, 24) if kernel.device == "cuda" else (700, 2)
    for dtype in kernel.dtypes[:2]:
        q = kernel.randn(1, tokens, heads, dim, dtype=dtype)
        k, v = kernel.randn(2, 1, tokens, heads // 2, dim, dtype=dtype)
        assert_accurate(flash_attn_func(q, k, v, causal=causal), q, k, v, causal=causal)


MASKS = {"full": {}, "causal": {"causal": True}, "window": {"window_size": (300, 40)}}


def many_offsets(longest):
    """Of queries and of keys. With 12 heads, each block of a GPU gets several unlike items."""
    choices = [length for length in (0, *GPU_LENGTHS, 2100) if length <= longest]
    lengths = random.Random(0).choices(choices, k=60 if longest <= 256 else 30)
    return [list(accumulate(counts, initial=0)) for counts in (lengths, sorted(lengths))]


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize(
    ("dim", "value_dim", "longest"),
    [(dim, dim, longest) for dim in (32, 64, 128) for longest in (256, 1025, 2100)]
    + [(dim, dim, 1025) for dim in (96, 192, 256)]
    + [(192, 128, 1025)],
)
def test_many_packed_sequences(gpu, dim, value_dim, longest, mask):
    offsets = many_offsets(longest)
    tokens = offsets[0][-1]
    q, k, v = gpu.randn(tokens, 12, dim), gpu.randn(tokens, 4, dim), gpu.randn(tokens, 4, value_dim)
    packing = *map(gpu.integers, offsets), longest, longest
    out = flash_attn_varlen_func(q, k, v, *packing, **MASKS[mask])
    assert_accurate(out, q, k, v, *offsets, **MASKS[mask])


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("dim", [32, 64])
def test_a_result_does_not_depend_on_the_rest_of_the_batch(gpu, dim, causal):
    q, k, v = gpu.randn(3, 3200, 2, dim)
    alone = flash_attn_func(q[None, :200], k[None, :200], v[None, :200], causal=causal)[0]
    for other in (1000, 3000):
        offsets = gpu.integers([0, 200, 200 + other])
        out = flash_attn_varlen_func(q, k, v, offsets, offsets, other, other, causal=causal)
        assert torch.equal(out[:200], alone)


@pytest.mark.parametrize("scale", [0.0, -0.2])
def test_a_scale_need_not_be_positive(target, scale):
    q, k, v = target.randn(3, 2, 70, 2, 64)
    options = {"softmax_scale": scale, "causal": True}
    assert_accurate(flash_attn_func(q, k, v, **options), q, k, v, **options)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("last", [60, -60])
def test_scores_that_keep_growing_or_falling_along_the_keys(target, last, causal):
    for dtype in target.dtypes:
        q, k, v = target.randn(3, 1, 600, 1, 64, dtype=dtype)
        q[..., 0], k[..., 0] = 8, torch.linspace(-last, last, 600)[:, None].to(k)
        assert_accurate(flash_attn_func(q, k, v, causal=causal), q, k, v, causal=causal)


LAYOUTS = {
    "heads first": lambda x: x.transpose(1, 2).contiguous().transpose(1, 2),
    "tokens first": lambda x: x.transpose(0, 1).contiguous().transpose(0, 1),
    "every other token": lambda x: x.repeat_interleave(2, dim=1)[:, ::2],
    "dim not contiguous": lambda x: x.transpose(2, 3).contiguous().transpose(2, 3),
    "odd address": lambda x: torch.nn.functional.pad(x, (1, 0))[..., 1:],
    "one batch repeated": lambda x: x[:1].expand_as(x),
    "one head repeated": lambda x: x[:, :, :1].expand_as(x),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_strides_do_not_change_the_result(target, layout):
    q, k, v = map(LAYOUTS[layout], target.randn(3, 2, 70, 3, 64))
    dense = flash_attn_func(q.contiguous(), k.contiguous(), v.contiguous(), causal=True)
    assert torch.equal(flash_attn_func(q, k, v, causal=True), dense)


def test_stacked_forms_match_the_separate_ones(target):
    qkv = target.randn(2, 50, 3, 2, 32)
    q, kv = qkv[:, :, 0], qkv[:, :, 1:]
    options = {"causal": True, "window_size": (9, 0), "sinks": target.randn(2)}
    expected = flash_attn_func(*qkv.unbind(2), **options)
    assert torch.equal(attention.flash_attn_qkvpacked_func(qkv, **options), expected)
    assert torch.equal(attention.flash_attn_kvpacked_func(q, kv, **options), expected)

    qkv, q, kv = (x.flatten(0, 1) for x in (qkv, q, kv))
    offsets = target.integers([0, 50, 100])
    expected = flash_attn_varlen_func(*qkv.unbind(1), offsets, offsets, 50, 50, **options)
    stacked = attention.flash_attn_varlen_qkvpacked_func(qkv, offsets, 50, **options)
    assert torch.equal(stacked, expected)
    stacked = attention.flash_attn_varlen_kvpacked_func(q, kv, offsets, offsets, 50, 50, **options)
    assert torch.equal(stacked, expected)


def test_dropout_follows_the_seed_and_drops_its_share(target):
    q, k, v = target.randn(3, 2, 128, 2, 32)

    def attend(seed):
        torch.manual_seed(seed)
        return flash_attn_func(q, k, v, 0.25, return_attn_probs=True)

    out, _, probabilities = attend(1)
    assert torch.equal(attend(1)[0], out)
    assert not torch.equal(attend(2)[0], out)
    torch.manual_seed(1)
    assert torch.equal(flash_attn_func(q, k, v, 0.25), out)
    dropped = probabilities.signbit().float()
    assert dropped.mean().item() == pytest.approx(0.25, abs=0.01)
    for axis, length in enumerate(dropped.shape):
        together = dropped.narrow(axis, 0, length - 1) * dropped.narrow(axis, 1, length - 1)
        assert together.mean().item() == pytest.approx(0.25**2, abs=0.01)
    assert (probabilities.float().abs().sum(-1) - 1).abs().max() < 0.01


def test_probabilities_are_empty_without_dropout(target):
    q = target.randn(1, 4, 1, 32)
    assert flash_attn_func(q, q, q, return_attn_probs=True)[2].numel() == 0


def assert_accurate_for_float8(out, exact):
    assert out.dtype == torch.bfloat16
    # A GPU rounds the probabilities to float8 too, with its three bits of precision.
    assert (out - exact).norm() / exact.norm() < (0.04 if out.is_cuda else 0.003)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("dim", [64, 128, 256])
def test_float8_with_descales(target, dim, causal):
    q = target.randn(2, 200, 4, dim, dtype=torch.float8_e4m3fn)
    k, v = target.randn(2, 2, 333, 2, dim, dtype=torch.float8_e4m3fn)
    factors = (torch.rand(3, 2, 2) + 0.5).to(target.device)
    descales = dict(zip(("q_descale", "k_descale", "v_descale"), factors, strict=True))
    if not target.takes_float8:
        with pytest.raises(Error, match=r"does not take (the dtype )?float8"):
            flash_attn_func(q, k, v, causal=causal, **descales)
        return

    out = flash_attn_func(q, k, v, causal=causal, **descales)

    values = [
        x.double() * factor.repeat_interleave(x.shape[2] // 2, dim=1)[:, None, :, None]
        for x, factor in zip((q, k, v), factors, strict=True)
    ]
    exact, _ = plain_attention(*values, causal=causal)
    assert_accurate_for_float8(out, exact)


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize(("dim", "value_dim"), [(48, 48), (128, 128), (192, 128), (256, 208)])
def test_float8_with_packing_and_features(float8_gpu, dim, value_dim, mask):
    offsets = many_offsets(1025)
    q, k, v = (
        float8_gpu.randn(offsets[0][-1], *shape, dtype=torch.float8_e4m3fn)
        for shape in ((12, dim), (4, dim), (4, value_dim))
    )
    packing = *map(float8_gpu.integers, offsets), 1025, 1025
    per_head = torch.rand(12, device="cuda")
    extras = {48: {"softcap": 2.0}, 192: {"alibi_slopes": per_head / 20, "sinks": per_head}}
    options = MASKS[mask] | extras.get(dim, {})

    out, log_sum_exp, _ = flash_attn_varlen_func(
        q, k, v, *packing, **options, return_attn_probs=True
    )

    exact = plain_varlen_attention(q.double(), k.double(), v.double(), *offsets, **options)
    assert_accurate_for_float8(out, exact[0])
    torch.testing.assert_close(log_sum_exp.double(), exact[1], atol=0.1, rtol=0)


@pytest.mark.parametrize("last", [0, 12, -12])
def test_float8_over_many_keys(float8_gpu, last):
    q = torch.randn(1, 200, 2, 128)
    k, v = torch.randn(2, 1, 20000, 2, 128)
    q[..., 0], k[..., 0] = 4, torch.linspace(-last, last, 20000)[:, None]
    v[..., :2] += k[..., :1] / 4 + 1  # A wrong weight for a run of keys moves these sums.
    q, k, v = (x.to("cuda", torch.float8_e4m3fn) for x in (q, k, v))
    exact, _ = plain_attention(q.double(), k.double(), v.double())
    out = flash_attn_func(q, k, v)
    assert_accurate_for_float8(out[..., 2:], exact[..., 2:])
    # The tensor cores truncate their sums of float8 products, which costs about 1%.
    torch.testing.assert_close(out[..., :2].double(), exact[..., :2], atol=0.02, rtol=0.015)
