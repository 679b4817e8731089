"""Times Octavo's attention over a KV cache on a GPU, beside the kernels in PyTorch.

    python benchmarks/attention_decode.py [SECTION...] [--json FILE]

The sections are decode, between, pages, uneven, shapes, append and prefill, for a Hopper GPU, and
ampere and turing, which force those back ends. The exit status is 1 when one of them misses its
target.
"""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from itertools import product

import torch
from attention_gpu import (
    OLDER_PEERS,
    Section,
    Step,
    at_least_level,
    cudnn,
    race,
    randn,
    relative_error,
    run_sections,
)
from octavo.attention import (
    flash_attn_func,
    flash_attn_varlen_func,
    flash_attn_with_kvcache,
    use_backend,
)
from torch import Tensor

HEADS, KEY_HEADS, DIM = 32, 8, 128
GRID = (1, 4096), (1, 32768), (1, 131072), (8, 8192), (32, 4096), (128, 2048), (64, 16384)
COLD_BYTES = 256 << 20  # A step reads about this much, several times the L2 cache.

Attend = Callable[[Tensor, Tensor], Tensor]  # Of one layer's keys and values.


def integers(values: list[int]) -> Tensor:
    return torch.tensor(values, dtype=torch.int32, device="cuda")


class Layers:
    """Queries, and caches for enough layers that none stays in the L2 cache."""

    def __init__(
        self,
        lengths: list[int],
        queries: int = 1,
        heads: int = HEADS,
        key_heads: int = KEY_HEADS,
        dim: int = DIM,
    ) -> None:
        self.bytes = 4 * sum(lengths) * key_heads * dim
        shape = len(lengths), max(lengths), key_heads, dim
        self.caches = [randn(2, *shape) for _ in range(max(1, COLD_BYTES // self.bytes))]
        self.q = randn(len(lengths), queries, heads, dim)
        self.lengths = integers(lengths)

    def octavo(self, k: Tensor, v: Tensor, **options: object) -> Tensor:
        call: Callable[..., Tensor] = partial(flash_attn_with_kvcache, cache_seqlens=self.lengths)
        return call(self.q, k, v, **options)

    def cudnn(self, k: Tensor, v: Tensor) -> Tensor:
        return cudnn(self.q, k, v)

    def paged(self, size: int) -> Attend:
        """Reads the same memory as pages in a random order."""
        _, batch, tokens, *row = self.caches[0].shape
        table = torch.randperm(batch * tokens // size, device="cuda").int().view(batch, -1)
        pages = -1, size, *row
        return lambda k, v: self.octavo(k.view(pages), v.view(pages), block_table=table)

    def microseconds(self, **contenders: Attend) -> dict[str, float]:
        """For one layer."""

        def step(attend: Attend) -> Step:
            return lambda: [attend(k, v) for k, v in self.caches][-1]

        times = race(**{name: step(attend) for name, attend in contenders.items()})
        return {name: 1000 * ms / len(self.caches) for name, ms in times.items()}

    def rates(self, **contenders: Attend) -> dict[str, float]:
        """GB/s."""
        return {name: self.bytes / us / 1e3 for name, us in self.microseconds(**contenders).items()}

    def against_cudnn(self) -> dict[str, float]:
        if not relative_error(self.octavo(*self.caches[0]), self.cudnn(*self.caches[0])) < 0.01:
            sys.exit(f"Octavo and cuDNN disagree on caches of {tuple(self.caches[0].shape)}")
        rates = self.rates(Octavo=self.octavo, cuDNN=self.cudnn)
        return rates | {"ratio": rates["Octavo"] / rates["cuDNN"]}


def decode() -> Section:
    """GB/s. Target: a geometric mean of 1.03 times cuDNN, 1.2 at 1 x 4096, and none under 0.98."""
    table = {f"{batch} x {keys}": Layers([keys] * batch).against_cudnn() for batch, keys in GRID}
    ratios = [row["ratio"] for row in table.values()]
    mean = statistics.geometric_mean(ratios)
    met = mean >= 1.03 and ratios[0] >= 1.2 and min(ratios) >= 0.98
    return table | {"geometric mean": {"ratio": mean}}, met


def older_case(backend: str, batch: int, keys: int) -> dict[str, float]:
    peer, dtype = OLDER_PEERS[backend]
    layers = Layers([keys] * batch)
    layers.q, layers.caches = layers.q.to(dtype), [cache.to(dtype) for cache in layers.caches]
    # The heads that share keys go in as queries, so that the peer reads each key once.
    rows = layers.q.view(batch, KEY_HEADS, -1, DIM).transpose(1, 2)
    theirs = partial(peer, rows)
    with use_backend(backend):
        wanted = theirs(*layers.caches[0]).transpose(1, 2).reshape(layers.q.shape)
        if not relative_error(layers.octavo(*layers.caches[0]), wanted) < 0.01:
            sys.exit(f"Octavo and PyTorch disagree on {batch} sequences of {keys} keys")
        rates = layers.rates(Octavo=layers.octavo, PyTorch=theirs)
    return rates | {"ratio": rates["Octavo"] / rates["PyTorch"]}


def older(backend: str) -> Section:
    return at_least_level({"{} x {}".format(*case): older_case(backend, *case) for case in GRID})


def ampere() -> Section:
    """GB/s in bfloat16. Target: a geometric mean level with FlashAttention-2."""
    return older("ampere")


def turing() -> Section:
    """GB/s in float16. Target: a geometric mean level with the memory-efficient kernel."""
    return older("turing")


def between_case(keys: int) -> dict[str, float]:
    layers = Layers([keys])

    def after_another(attend: Attend, k: Tensor, v: Tensor) -> Tensor:
        layers.q.neg_()
        return attend(k, v)

    return layers.microseconds(
        Octavo=partial(after_another, layers.octavo),
        cuDNN=partial(after_another, layers.cudnn),
        other=partial(after_another, lambda k, v: k),
    )


def between() -> Section:
    """Microseconds for one sequence, with a small kernel of PyTorch's before each call."""
    return {f"1 x {keys}": between_case(keys) for keys in (512, 4096, 32768)}, True


def pages() -> Section:
    """GB/s by page size. Target: within 5% of a contiguous cache."""
    table = {}
    for batch, keys in (1, 3840), (8, 7680), (128, 2304):
        layers = Layers([keys] * batch)
        paged = {str(size): layers.paged(size) for size in (16, 48, 256)}
        table[f"{batch} x {keys}"] = layers.rates(contiguous=layers.octavo, **paged)
    return table, all(min(row.values()) >= 0.95 * row["contiguous"] for row in table.values())


def uneven() -> Section:
    """GB/s for one long sequence among short ones. Target: 90% of even lengths' rate."""
    table = {}
    for count, short, long in (15, 128, 65536), (63, 500, 32768):
        lengths = [short] * count
        lengths.insert(count // 2, long)
        mixed, even = Layers(lengths), Layers([sum(lengths) // len(lengths)] * len(lengths))
        row = mixed.rates(mixed=mixed.octavo) | even.rates(even=even.octavo)
        table[f"{long} and {count} x {short}"] = row
    return table, all(row["mixed"] >= 0.9 * row["even"] for row in table.values())


def shapes() -> Section:
    """GB/s for 16 sequences of 8,192 keys, by queries, heads, key heads and dim."""
    cases = [(1, 32, 8, dim) for dim in (64, 96, 256)]
    cases += (1, 32, 32, 128), (1, 8, 1, 128), (1, 64, 1, 128)
    cases += [(queries, 32, 8, 128) for queries in (4, 8, 16, 32)]
    return {
        "q{} h{}/{} d{}".format(*case): Layers([8192] * 16, *case).against_cudnn() for case in cases
    }, True


def append_case(batch: int, keys: int) -> dict[str, float]:
    layers = Layers([keys] * batch)
    new = dict(zip("kv", randn(2, batch, 1, KEY_HEADS, DIM), strict=True))
    angles = randn(keys, DIM // 2)
    tables = {"rotary_cos": angles.cos(), "rotary_sin": angles.sin()}
    before = layers.lengths - 1
    call = partial(flash_attn_with_kvcache, layers.q, cache_seqlens=before, **new)
    return layers.microseconds(
        neither=layers.octavo, append=call, rotary=lambda k, v: call(k, v, **tables)
    )


def append() -> Section:
    """Microseconds with a new token, and with its rotation as well."""
    return {f"{batch} x {keys}": append_case(batch, keys) for batch, keys in GRID[::4]}, True


def prefill_case(dim: int, queries: int) -> dict[str, float]:
    batch, keys = 4, 16 * 17 * 16
    q, (k, v) = randn(batch, queries, HEADS, dim), randn(2, batch, keys, KEY_HEADS, dim)
    offsets = [integers([count * i for i in range(batch + 1)]) for count in (queries, keys)]
    steps: dict[str, Step] = {"contiguous": partial(flash_attn_func, q, k, v, causal=True)}
    for size in 16, 17, 256:
        table = torch.randperm(batch * keys // size, device="cuda").int().view(batch, -1)
        tensors = q.flatten(0, 1), *(x.view(-1, size, KEY_HEADS, dim) for x in (k, v))
        steps[str(size)] = partial(
            flash_attn_varlen_func,
            *tensors,
            *offsets,
            queries,
            keys,
            causal=True,
            block_table=table,
        )
    operations = 4 * q.numel() * (keys - queries / 2)
    return {name: operations / ms / 1e9 for name, ms in race(**steps).items()}


def prefill() -> Section:
    """TFLOP/s by page size, for causal queries at the end of four sequences of 4,352 keys."""
    cases = product((64, 128, 256), (512, 4096))
    return {f"d{dim} q{queries}": prefill_case(dim, queries) for dim, queries in cases}, True


if __name__ == "__main__":
    on_hopper = decode, between, pages, uneven, shapes, append, prefill
    sys.exit(run_sections(__doc__, *on_hopper, ampere, turing))
