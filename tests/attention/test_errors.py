"""A wrong argument is named, with its value."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from octavo import Error, attention
from octavo.attention import flash_attn_func, flash_attn_varlen_func, flash_attn_with_kvcache


def zeros(*shape, dtype=torch.bfloat16):
    return torch.zeros(shape, dtype=dtype)


def offsets(*values, dtype=torch.int32):
    return torch.tensor(values, dtype=dtype)


def on(device, arguments):
    return {name: x.to(device) if torch.is_tensor(x) else x for name, x in arguments.items()}


BATCH = {"q": zeros(2, 5, 4, 32), "k": zeros(2, 7, 2, 32), "v": zeros(2, 7, 2, 32)}
PACKED = {
    "q": zeros(10, 4, 32),
    "k": zeros(14, 2, 32),
    "v": zeros(14, 2, 32),
    "cu_seqlens_q": offsets(0, 4, 10),
    "cu_seqlens_k": offsets(0, 7, 14),
    "max_seqlen_q": 6,
    "max_seqlen_k": 7,
}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"q": zeros(5, 4, 32)}, r"shape of q is \(5, 4, 32\)"),
        ({"v": zeros()}, r"shape of v is \(\)"),
        ({"k": zeros(3, 7, 2, 32)}, r"batch size of key \(k\) is 3"),
        ({"k": zeros(2, 7, 2, 31)}, r"head dim of key \(k\) is 31, but that of query \(q\) is 32"),
        ({"v": zeros(2, 6, 2, 32)}, r"token count of value \(v\) is 6"),
        ({"v": zeros(2, 7, 1, 32)}, r"head count of value \(v\) is 1"),
        ({"q": zeros(2, 5, 3, 32)}, r"3 heads of query \(q\) cannot share the 2"),
        ({"q": zeros(2, 5, 0, 32)}, r"query \(q\)'s head count is 0"),
        ({"v": zeros(2, 7, 2, 257)}, r"value \(v\)'s head dim is 257"),
        ({"q": zeros(2, 5, 4, 32, dtype=torch.float64)}, "dtype of q is float64"),
        ({"k": zeros(2, 7, 2, 32, dtype=torch.float16)}, r"dtype of key \(k\) is float16"),
        ({"k": None}, "type of k is NoneType"),
        ({"v": 3}, "type of v is int"),
        ({"k": np.zeros((2, 7, 2, 32), np.float32)}, "type of k is ndarray"),
        ({"q": [1.0]}, "type of q is list"),
        ({"dropout_p": 1.0}, r"dropout_p\) is 1"),
        ({"dropout_p": -0.5}, r"dropout_p\) is -0.5"),
        ({"softmax_scale": float("nan")}, r"softmax_scale\) is nan"),
        ({"softmax_scale": "big"}, "softmax_scale is 'big'"),
        ({"softcap": -1.0}, "softcap is -1"),
        ({"softcap": None}, "softcap is None"),
        ({"window_size": 5}, "window_size is 5"),
        ({"window_size": (-2, 0)}, r"window_size\[0\]\) is -2"),
        ({"window_size": (1, 0.5)}, r"window_size\[1\] is 0.5"),
        ({"alibi_slopes": zeros(4)}, "dtype of alibi_slopes is bfloat16"),
        ({"alibi_slopes": torch.zeros(3, 4)}, r"shape of alibi_slopes is \(3, 4\)"),
        ({"alibi_slopes": torch.zeros(0, 4)}, r"shape of alibi_slopes is \(0, 4\)"),
        ({"alibi_slopes": 0.5}, "type of alibi_slopes is float"),
        ({"sinks": zeros(1, 1, 4)}, r"shape of sinks is \(1, 1, 4\)"),
        ({"q_descale": torch.ones(2, 2)}, r"q_descale\) comes with inputs of bfloat16"),
    ],
)
def test_wrong_arguments(kernel, change, words):
    with pytest.raises(ValueError, match=words) as raised:
        flash_attn_func(**on(kernel.device, BATCH | change))
    assert raised.value.code == "invalid_argument"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"q": zeros(1, 10, 4, 32)}, r"shape of q is \(1, 10, 4, 32\)"),
        ({"cu_seqlens_q": offsets(0, 4, 10, dtype=torch.int64)}, "cu_seqlens_q is int64"),
        ({"cu_seqlens_q": offsets()}, r"shape of cu_seqlens_q is \(0,\)"),
        ({"cu_seqlens_k": offsets(0, 14)}, r"shape of cu_seqlens_k is \(2,\)"),
        ({"cu_seqlens_k": [0, 7, 14]}, "type of cu_seqlens_k is list"),
        ({"cu_seqlens_k": None}, "cu_seqlens_k is None"),
        ({"max_seqlen_k": -1}, r"max_seqlen_k\) is -1"),
        ({"max_seqlen_q": None}, "max_seqlen_q is None"),
    ],
)
def test_wrong_packing(kernel, change, words):
    with pytest.raises(ValueError, match=words):
        flash_attn_varlen_func(**on(kernel.device, PACKED | change))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"cu_seqlens_q": offsets(0, 6, 11)}, r"entry 2 of .*cu_seqlens_q\) is 11"),
        ({"cu_seqlens_q": offsets(-1, 4, 10)}, r"entry 0 of .*cu_seqlens_q\) is -1"),
        ({"cu_seqlens_k": offsets(0, 7, 3)}, r"entry 2 of .*cu_seqlens_k\) is 3"),
        ({"max_seqlen_q": 5}, r"max_seqlen_q\) is 5, but sequence 1 has 6"),
    ],
)
def test_wrong_offsets_in_host_memory(change, words):
    with attention.use_backend("reference"), pytest.raises(ValueError, match=words):
        flash_attn_varlen_func(**PACKED | change)


def test_numbers_may_come_as_numpy_scalars_and_tensors(kernel):
    arguments = on(
        kernel.device, PACKED | {name: kernel.randn(*PACKED[name].shape) for name in "qkv"}
    )
    expected = flash_attn_varlen_func(**arguments, softmax_scale=0.5, window_size=(2, 1))
    arguments |= {"max_seqlen_q": torch.tensor(6), "max_seqlen_k": np.int64(7)}
    window = [np.int32(2), 1]
    out = flash_attn_varlen_func(**arguments, softmax_scale=np.float32(0.5), window_size=window)
    assert torch.equal(out, expected)


def test_a_stacked_array_of_the_wrong_shape():
    with pytest.raises(ValueError, match=r"shape of qkv is \(2, 5, 2, 4, 32\)"):
        attention.flash_attn_qkvpacked_func(zeros(2, 5, 2, 4, 32))


CACHE = {
    "q": zeros(2, 1, 4, 32),
    "k_cache": zeros(3, 16, 2, 32),
    "v_cache": zeros(3, 16, 2, 32),
    "k": zeros(2, 2, 2, 32) + 1,
    "v": zeros(2, 2, 2, 32) + 1,
    "cache_seqlens": offsets(3, 14),
}


def tables(*shape, dtype=torch.float32):
    return dict.fromkeys(("rotary_cos", "rotary_sin"), zeros(*shape, dtype=dtype))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"k_cache": None}, "type of k_cache is NoneType"),
        ({"k_cache": zeros(16, 2, 32)}, r"shape of k_cache is \(16, 2, 32\)"),
        ({"v_cache": zeros(3, 15, 2, 32)}, r"token count of .*v_cache\) is 15"),
        ({"q": zeros(4, 1, 4, 32), "cache_seqlens": 0}, r"k_cache\) has 3 rows, but .* has 4"),
        ({"q": zeros(2, 0, 4, 32)}, r"query \(q\) has no tokens"),
        ({"v": None}, "only one of k and v is None"),
        ({"k": [1]}, "type of k is list"),
        ({"k": zeros(1, 2, 2, 32)}, r"batch size of key \(k\) is 1"),
        ({"k": zeros(2, 2, 2, 31)}, r"head dim of key \(k\) is 31"),
        ({"k": zeros(2, 2, 4, 32)}, r"head count of key \(k\) is 4"),
        ({"v": zeros(2, 1, 2, 32)}, r"token count of value \(v\) is 1"),
        ({"v": zeros(2, 2, 2, 32).half()}, r"dtype of value \(v\) is float16"),
        ({"cache_seqlens": None}, r"no lengths \(cache_seqlens\)"),
        ({"cache_seqlens": 15}, r"cache_seqlens\) is 15, and 2 tokens are new; .* room for 16"),
        ({"cache_seqlens": -1}, r"cache_seqlens\) is -1"),
        ({"cache_seqlens": [3, 4]}, r"cache_seqlens is \[3, 4\]"),
        ({"cache_seqlens": offsets(3, 4).long()}, "dtype of cache_seqlens is int64"),
        ({"cache_leftpad": offsets(0)}, r"shape of cache_leftpad is \(1,\)"),
        ({"block_table": offsets(0, 1)}, r"shape of block_table is \(2,\)"),
        ({"block_table": offsets([0], [1]), "cache_batch_idx": offsets(0, 1)}, "give one of them"),
        ({"num_splits": -1}, r"num_splits\) is -1"),
        ({"rotary_cos": zeros(16, 8)}, "only one of rotary_cos and rotary_sin"),
        (tables(16, 8) | {"k": None, "v": None}, "rotary_cos comes without k and v"),
        (tables(16, 8) | {"rotary_sin": torch.zeros(15, 8)}, r"shape of rotary_sin is \(15, 8\)"),
        (tables(16, 17), r"rotary_cos\)'s pair count is 17"),
        (tables(16, 8, dtype=torch.float16), r"rotary_cos\) is float16"),
        (tables(9, 8) | {"cache_seqlens": 8}, "turns at the position 9"),
    ],
)
def test_wrong_cache_arguments(kernel, change, words):
    with pytest.raises(ValueError, match=words):
        flash_attn_with_kvcache(**on(kernel.device, CACHE | change))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"cache_seqlens": offsets(3, 15)}, r"entry 1 of .*cache_seqlens\) is 15, and 2 tokens"),
        ({"cache_seqlens": offsets(3, 2**31 - 1)}, "room for 16 tokens"),
        ({"cache_seqlens": offsets(-1, 3)}, r"entry 0 of .*cache_seqlens\) is -1"),
        ({"cache_batch_idx": offsets(0, 3)}, r"entry 1 of .*cache_batch_idx\) is 3"),
        ({"cache_batch_idx": offsets(0, -1)}, r"entry 1 of .*cache_batch_idx\) is -1"),
        ({"cache_leftpad": offsets(6, 0)}, r"entry 0 of .*cache_leftpad\) is 6"),
        ({"block_table": offsets([0], [3])}, r"entry \(1, 0\) of .*block_table\) is 3"),
        (
            {"block_table": offsets([0, 9], [1, -1]), "cache_seqlens": offsets(3, 15)},
            r"entry \(1, 1\) of .*block_table\) is -1",
        ),
        (tables(15, 8), r"entry 1 of .* is 14, so a token turns at the position 15"),
    ],
)
def test_wrong_cache_integers_in_host_memory_leave_the_cache_as_it_was(change, words):
    with attention.use_backend("reference"), pytest.raises(ValueError, match=words):
        flash_attn_with_kvcache(**CACHE | change)
    assert not CACHE["k_cache"].any()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"k": PACKED["k"]}, r"shape of k is \(14, 2, 32\)"),
        ({"block_table": offsets([0], [3])}, r"entry \(1, 0\) of .*block_table\) is 3"),
        ({"cu_seqlens_k": offsets(0, 7, 24)}, r"block_table\) is 16, but sequence 1 has 17"),
        ({"dropout_p": 0.1}, r"block_table\) comes with dropout"),
    ],
)
def test_wrong_pages_for_packed_queries(change, words):
    pages = {"k": CACHE["k_cache"], "v": CACHE["v_cache"], "block_table": offsets([0], [1])}
    with attention.use_backend("reference"), pytest.raises(Error, match=words):
        flash_attn_varlen_func(**PACKED | pages | change)


def test_small_pages_on_a_gpu_are_refused(gpu):
    pages = gpu.randn(2, 8, 2, 32)
    with pytest.raises(ValueError, match="page size, on a GPU, is 8"):
        flash_attn_with_kvcache(pages, pages, pages, block_table=gpu.integers([[0], [1]]))


def test_a_back_end_that_cannot_run_is_refused():
    with attention.use_backend("hopper"), pytest.raises(ValueError, match="are on the CPU"):
        flash_attn_func(**BATCH)
    with pytest.raises(ValueError, match="no back end named 'fast'"), attention.use_backend("fast"):
        pass


@pytest.mark.parametrize("name", ["k", "cu_seqlens_q"])
def test_tensors_on_two_devices(gpu, name):
    with pytest.raises(ValueError, match=f"{name} is on the device cpu, but q is on cuda:0"):
        flash_attn_varlen_func(**on("cuda", PACKED) | {name: PACKED[name]})


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float8_e4m3fn"])
def test_a_dtype_that_a_gpu_lacks_is_refused_with_those_that_it_has(gpu, dtype):
    q = gpu.randn(1, 4, 1, 64, dtype=getattr(torch, dtype))
    if q.dtype in gpu.dtypes or (q.dtype == torch.float8_e4m3fn and gpu.takes_float8):
        assert flash_attn_func(q, q, q).isfinite().all()
        return
    cause = f"the {gpu.backend} back end does not take the dtype {dtype.removesuffix('fn')}"
    remedy = "use float16 on" if gpu.backend == "turing" else "use float16 or bfloat16 on"
    with pytest.raises(Error, match=f"(?s){cause}.*{remedy}"):
        flash_attn_func(q, q, q)


def test_a_gpu_has_the_back_ends_of_its_own_and_earlier_generations(gpu):
    capability = torch.cuda.get_device_capability()
    runs = {"hopper": capability == (9, 0), "ampere": capability >= (8, 0), "turing": True}
    expected = [name for name in runs if runs[name]]
    assert attention.backends("cuda") == expected
    q = gpu.randn(1, 4, 1, 64, dtype=torch.float16)
    with attention.use_backend("automatic"):
        flash_attn_func(q, q, q)
    assert attention.last_backend() == expected[0]


def test_the_environment_hides_later_generations(gpu):
    def backends_under(name):
        program = "from octavo import attention; print(*attention.backends('cuda'))"
        environment = os.environ | {"OCTAVO_GPU_GENERATION": name}
        output = subprocess.check_output([sys.executable, "-c", program], env=environment)
        return output.decode().split()

    names = attention.backends("cuda")
    assert backends_under(gpu.backend) == names[names.index(gpu.backend) :]
    assert backends_under("pascal") == []


def test_float8_with_dropout_on_a_gpu_is_refused(float8_gpu):
    q = float8_gpu.randn(1, 4, 1, 64, dtype=torch.float8_e4m3fn)
    with pytest.raises(Error, match="float8_e4m3 has no dropout"):
        flash_attn_func(q, q, q, 0.1)
