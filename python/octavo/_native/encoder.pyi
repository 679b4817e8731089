from enum import Enum

import numpy as np
from numpy.typing import NDArray

default_model: str

class Device(Enum):
    auto = 0
    cpu = 1
    cuda = 2

class Encoder:
    dimension: int
    max_tokens: int
    device: Device
    precision: str
    revision: str
    query_prefix: str
    passage_prefix: str
    def encode(self, texts: list[bytes], /) -> NDArray[np.float32]: ...
    def count_tokens(self, text: bytes, /) -> int: ...

def load(
    model: bytes, revision: str, device: Device, jobs: int, gpu: int, precision: str, /
) -> Encoder: ...
def token_ids(model: str, texts: list[bytes], /) -> list[list[int]]: ...
