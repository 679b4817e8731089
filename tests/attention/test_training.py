"""Gradients and caches under PyTorch's own machinery."""

import weakref

import pytest
import torch
import torch.nn.functional as F
from attention.cases import compiled
from attention.oracle import largest_error
from octavo import Error, attention
from octavo.attention import flash_attn_func, flash_attn_varlen_func, flash_attn_with_kvcache
from octavo.attention.bert_padding import pad_input, unpad_input
from octavo.attention.layers.rotary import apply_rotary_emb
from torch.utils.checkpoint import checkpoint


def gradients_of(function, *tensors):
    """Of a loss that weighs each result differently, with the same dropout in every call."""
    leaves = [x.detach().requires_grad_() for x in tensors]
    torch.manual_seed(1)
    out = function(*leaves)
    weights = torch.arange(out.numel(), device=out.device).sin().view(out.shape)
    return torch.autograd.grad((out * weights).sum(), leaves)


def assert_equal(values, expected):
    torch.testing.assert_close(values, expected, atol=0, rtol=0)


@pytest.mark.parametrize("dim", [64, 59])
@pytest.mark.parametrize("varlen", [False, True])
def test_stacked_inputs_get_stacked_gradients(kernel, varlen, dim):
    qkv = kernel.randn(*((70,) if varlen else (2, 35)), 3, 2, dim)
    offsets = kernel.integers([0, 20, 70])
    one, two = ((offsets, 50), (offsets, offsets, 50, 50)) if varlen else ((), ())
    options = {"dropout_p": 0.2, "causal": True, "deterministic": True, "sinks": kernel.randn(2)}
    plain, kv_packed, qkv_packed = (
        getattr(attention, f"flash_attn_{'varlen_' * varlen}{kind}func")
        for kind in ("", "kvpacked_", "qkvpacked_")
    )
    expected = gradients_of(lambda *x: plain(*x, *two, **options), *qkv.unbind(-3))

    dq, dkv = gradients_of(
        lambda *x: kv_packed(*x, *two, **options), qkv[..., 0, :, :], qkv[..., 1:, :, :]
    )
    (dqkv,) = gradients_of(lambda x: qkv_packed(x, *one, **options), qkv)

    assert_equal((dq, *dkv.unbind(-3)), expected)
    assert_equal(dqkv.unbind(-3), expected)
    # No step of autograd's lies between, to copy the gradient.
    out = qkv_packed(qkv.requires_grad_(), *one, **options)
    assert out.grad_fn.next_functions[-1][0].variable is qkv


def test_only_some_inputs_need_gradients(kernel):
    q, k, v = kernel.randn(3, 1, 30, 2, 32)
    sinks = kernel.randn(2)

    def attend(q, k, v, sinks):
        return flash_attn_func(q, k, v, sinks=sinks, deterministic=True)

    expected = gradients_of(attend, q, k, v, sinks)
    assert_equal(gradients_of(lambda k: attend(q, k, v, sinks), k)[0], expected[1])
    assert_equal(gradients_of(lambda sinks: attend(q, k, v, sinks), sinks)[0], expected[3])


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_draws_the_same_dropout(kernel, reentrant):
    def attend(x):
        with attention.use_backend(kernel.backend):  # Autograd runs this again on its own thread.
            return flash_attn_func(x, 2 * x, 3 * x, 0.3, deterministic=True)

    results = []
    for function in (attend, lambda x: checkpoint(attend, x, use_reentrant=reentrant)):
        torch.manual_seed(1)
        x = kernel.randn(2, 40, 2, 32).requires_grad_()
        function(x).square().sum().backward()
        results.append(x.grad)
    assert_equal(*results)


def test_checkpointing_releases_the_inputs(kernel):
    references = []

    def attend(x):
        q = 2 * x
        references.append(weakref.ref(q))
        return flash_attn_func(q, q, q)

    out = checkpoint(attend, kernel.randn(1, 9, 2, 32).requires_grad_(), use_reentrant=False)
    assert out.requires_grad
    assert references[0]() is None


def test_autocast_converts_what_no_kernel_takes(kernel):
    q, k, v = kernel.randn(3, 2, 30, 2, 32, dtype=torch.float32)

    def attend(q, k, v):
        with torch.autocast(kernel.device, kernel.half):
            return flash_attn_func(q, k, v.to(kernel.half), deterministic=True)

    expected = gradients_of(
        lambda *x: flash_attn_func(*(t.to(kernel.half) for t in x), deterministic=True), q, k, v
    )
    assert_equal(gradients_of(attend, q, k, v), expected)
    with torch.autocast(kernel.device, kernel.half):
        assert flash_attn_func(q, k, v).dtype == kernel.dtypes[0]
        assert flash_attn_with_kvcache(q, k.half(), v.half()).dtype == torch.float16


def test_training_compiles_into_one_graph_for_every_length(kernel):
    def attend(qkv, sinks, offsets):
        tokens = qkv.shape[1]
        with torch.autocast(kernel.device, kernel.half):
            options = {"causal": True, "deterministic": True, "sinks": sinks}
            out = attention.flash_attn_qkvpacked_func(qkv, **options)
        packing = offsets, offsets, tokens, tokens
        return flash_attn_varlen_func(out[0], out[1], out[1], *packing, deterministic=True)

    fast = compiled(attend, kernel, dynamic=True)
    for tokens, stance in ((30, "default"), (77, "fail_on_recompile")):
        tensors = kernel.randn(2, tokens, 3, 4, 40), kernel.randn(4)
        offsets = kernel.integers([0, 11, tokens])
        with torch.compiler.set_stance(stance):
            gradients = gradients_of(lambda *x, cuts=offsets: fast(*x, cuts), *tensors)
        expected = gradients_of(lambda *x, cuts=offsets: attend(*x, cuts), *tensors)
        tolerance = 0.03 if kernel.device == "cuda" else 0  # Inductor rounds at other points.
        torch.testing.assert_close(gradients, expected, atol=tolerance, rtol=tolerance)


def test_decoding_compiles_into_one_graph_that_writes_the_cache(kernel):
    def step(q, cache, k, v, table, lengths, length):
        new = k, v, table, table
        first = flash_attn_with_kvcache(q, cache[0], cache[1], *new, lengths, causal=True)
        second = flash_attn_with_kvcache(
            q, cache[0], cache[1], cache_seqlens=length, return_softmax_lse=True
        )
        return first, *second

    fast = compiled(step, kernel, dynamic=True)
    cache, table = kernel.randn(2, 3, 50, 2, 64), kernel.randn(50, 8)
    eager_cache = cache.clone()
    for length, stance in ((20, "default"), (21, "fail_on_recompile")):
        q, k, v = kernel.randn(3, 1, 4, 64), kernel.randn(3, 1, 2, 64), kernel.randn(3, 1, 2, 64)
        others = k, v, table, kernel.integers([length, 0, 7]), length + 1
        with torch.compiler.set_stance(stance):
            results = fast(q, cache, *others)
        assert_equal(results, step(q, eager_cache, *others))
        assert_equal(cache, eager_cache)
        assert_equal(cache[1, 0, length], v[0, 0])


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("as_operator", [False, True])
def test_the_backward_pass_keeps_the_forward_back_end(as_operator, create_graph):
    q = torch.randn(1, 5, 2, 8, requires_grad=True)
    with attention.use_backend("reference"):
        out = torch.ops.octavo.attention(q, q, q)[0] if as_operator else flash_attn_func(q, q, q)
    torch.autograd.grad(out.sum(), q, create_graph=create_graph)
    assert attention.last_backend() == "reference"


def test_the_operators_draw_the_same_dropout_and_declare_what_they_do(kernel):
    q, k, v = kernel.randn(3, 2, 20, 2, 59)
    expected = gradients_of(lambda *x: flash_attn_func(*x, 0.4, deterministic=True), q, k, v)

    def attend(*tensors):
        seed = torch.randint(2**63 - 1, (), device=kernel.device)
        return torch.ops.octavo.attention(*tensors, dropout_p=0.4, seed=seed, deterministic=True)[0]

    assert_equal(gradients_of(attend, q, k, v), expected)
    checks = {"test_utils": ("test_schema", "test_faketensor")}
    sinks, (out, log_sum_exp, _) = kernel.randn(2), flash_attn_func(q, k, v, return_attn_probs=True)
    backward = q, out, log_sum_exp, q, k, v
    torch.library.opcheck(torch.ops.octavo.attention_backward, backward, {"sinks": sinks}, **checks)
    cache = *[None] * 3, 5, True, 0, None, False, -1, -1, 0.0, *[None] * 5, True
    appending = q, k.clone(), v.clone(), k[:, :2], v[:, :2], *cache
    torch.library.opcheck(torch.ops.octavo.attention_appending, appending, **checks)


@pytest.mark.parametrize(
    ("queries", "options"),
    [(30, {"is_causal": True}), (70, {"is_causal": True}), (30, {"attn_mask": (2, 1, 1, 50)})],
)
def test_sdpa_gradients_match_pytorch(kernel, queries, options):
    tensors = kernel.randn(2, 4, queries, 64), *kernel.randn(2, 2, 2, 50, 64)
    if "attn_mask" in options:
        options = {"attn_mask": kernel.randn(*options["attn_mask"]) > 0}
    options = options | {"enable_gqa": True}
    ours = gradients_of(lambda *x: attention.scaled_dot_product_attention(*x, **options), *tensors)
    exact = gradients_of(
        lambda *x: F.scaled_dot_product_attention(*x, **options), *(x.double() for x in tensors)
    )
    assert max(map(largest_error, ours, exact)) < (0.06 if kernel.device == "cuda" else 1e-5)


@pytest.mark.parametrize("inplace", [False, True])
def test_padding_and_rotation_are_differentiable(inplace):
    mask = torch.tensor([[1, 1, 0], [0, 1, 1]])
    angles = torch.randn(3, 2, dtype=torch.float64)

    def turned(x):
        tokens, indices, offsets, _, _ = unpad_input(x, mask)
        tables = angles.cos(), angles.sin()
        tokens = apply_rotary_emb(tokens, *tables, True, inplace, cu_seqlens=offsets)
        return apply_rotary_emb(pad_input(tokens, indices, 2, 3), *tables, inplace=inplace)

    x = torch.randn(2, 3, 1, 5, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(turned, x, fast_mode=True)


def test_gradients_that_do_not_exist_are_errors(kernel):
    q = kernel.randn(1, 16, 2, 32).requires_grad_()
    (first,) = torch.autograd.grad(flash_attn_func(q, q, q).sum(), q, create_graph=True)
    cache, lengths = torch.zeros_like(q), kernel.integers([0, 16])
    paging = lengths, lengths, 16, 16
    losses = {
        "no gradient of a gradient": first,
        "no backward pass for flash_attn_with_kvcache": flash_attn_with_kvcache(q, cache, cache),
        "no backward pass for flash_attn_with": flash_attn_with_kvcache(
            cache, cache, cache, q, q, cache_seqlens=0
        ),
        r"\(block_table\) has no backward pass": flash_attn_varlen_func(
            q[0], cache, cache, *paging, block_table=kernel.integers([[0]])
        ),
    }
    for words, loss in losses.items():
        with pytest.raises(Error, match=words) as raised:
            loss.sum().backward()
        assert raised.value.code == "unsupported"


def test_float8_has_no_gradient(target):
    if not target.takes_float8:
        pytest.skip(f"the {target.backend} back end does not take float8")
    q = target.randn(1, 9, 2, 64, dtype=torch.float8_e4m3fn).requires_grad_()
    with pytest.raises(Error, match="float8_e4m3 has no backward pass"):
        flash_attn_func(q, q, q).sum().backward()


def test_the_host_never_waits_for_the_gpu(gpu):
    q, k, v = gpu.randn(3, 2, 64, 2, 64)
    table, lengths, sinks = gpu.randn(99, 8), gpu.integers([5, 9]), gpu.randn(2).requires_grad_()
    torch.cuda.set_sync_debug_mode("error")
    try:
        out = flash_attn_with_kvcache(q[:, :1], k, v, q[:, :1], q[:, :1], table, table, lengths)
        flash_attn_func(q.requires_grad_(), k, v, 0.1, sinks=sinks).sum().backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(x.isfinite().all() for x in (out, q.grad, sinks.grad))
