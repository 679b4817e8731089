"""Every kernel of the GPU's backward pass, with more work items than the GPU has blocks."""

import pytest
import torch
from attention.test_backward import check, gradients_of
from octavo.attention import flash_attn_func, last_backend

OPTIONS = {
    "full": {},
    "window": {"window_size": (150, 20)},
    "modified": {"causal": True, "softcap": 4.0, "dropout_p": 0.2},
}


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("dims", [(32, 32), (64, 64), (96, 96), (128, 128), (192, 128), (256, 256)])
def test_blocks_go_from_item_to_item(gpu, dims, options):
    """So many items also keep the query heads of a key head together."""
    dtype = gpu.dtypes[-1 if options == "window" else 0]
    q = gpu.randn(12, 290, 24, dims[0], dtype=dtype)
    k, v = (gpu.randn(12, 333, 12, dim, dtype=dtype) for dim in dims)
    check(gpu, q, k, v, deterministic=options == "window", **OPTIONS[options])


@pytest.mark.parametrize("options", [{}, {"softcap": 20.0}], ids=["plain", "modified"])
@pytest.mark.parametrize("dim", [24, 64, 88, 128, 192, 256])
def test_ragged_tiles_repeat_bit_for_bit(gpu, dim, options):
    """Needs no product of PyTorch's, so it can run under compute-sanitizer's racecheck."""
    out_gradient, q = gpu.randn(2, 1, 139, 2, dim)
    k, v = gpu.randn(2, 1, 150, 1, dim)

    def attend(q, k, v):
        return flash_attn_func(q, k, v, causal=True, deterministic=True, **options)

    first, second = (gradients_of(attend, out_gradient, q, k, v) for _ in range(2))
    assert all(map(torch.equal, first, second))


def test_the_backward_pass_runs_on_the_chosen_back_end(gpu):
    q = gpu.randn(1, 70, 2, 64).requires_grad_()
    backends = []
    q.register_hook(lambda _: backends.append(last_backend()))  # On autograd's own thread.
    flash_attn_func(q, q, q).sum().backward()
    assert backends == [gpu.backend]
