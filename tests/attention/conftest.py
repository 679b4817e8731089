"""A test that takes `target` runs on every back end. `-k hopper` picks one."""

from dataclasses import dataclass

import pytest
import torch
from octavo import attention

attention.register_torch_operators()

DEVICES = {"reference": "cpu", "cpu": "cpu", "hopper": "cuda", "ampere": "cuda", "turing": "cuda"}


@dataclass
class Target:
    backend: str
    device: str

    @property
    def halves(self):
        return [torch.float16] if self.backend == "turing" else [torch.bfloat16, torch.float16]

    @property
    def half(self):
        return self.halves[0]

    @property
    def takes_float8(self):
        return self.backend in ("reference", "hopper")

    @property
    def dtypes(self):
        return self.halves if self.device == "cuda" else [torch.float32, *self.halves]

    def randn(self, *shape, dtype=None):
        """The same numbers on every device."""
        return torch.randn(*shape).to(self.device, dtype or self.dtypes[0])

    def full(self, shape, number):
        """In 16 bits, with the largest finite value in place of one past it."""
        number = min(number, torch.finfo(self.half).max)
        return torch.full(shape, number, dtype=self.half, device=self.device)

    def integers(self, values):
        return torch.tensor(values, dtype=torch.int32, device=self.device)


def selected(backend):
    device = DEVICES[backend]
    if backend not in attention.backends(device):
        pytest.skip(f"the {backend} back end does not run on this machine")
    torch.manual_seed(0)
    with attention.use_backend(backend):
        yield Target(backend, device)


@pytest.fixture(params=DEVICES)
def target(request):
    yield from selected(request.param)


@pytest.fixture(params=[name for name in DEVICES if name != "reference"])
def kernel(request):
    """As `target`, for work that is too large for the reference or does not depend on it."""
    yield from selected(request.param)


@pytest.fixture(params=[name for name, device in DEVICES.items() if device == "cuda"])
def gpu(request):
    yield from selected(request.param)


@pytest.fixture(params=["hopper"])
def float8_gpu(request):
    yield from selected(request.param)
