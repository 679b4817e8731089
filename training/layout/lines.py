"""Generated pages as the extractor reads them: each line with its features and its true label."""

import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from training.pages import labels

LABELS: tuple[str, ...] = get_args(labels.Kind)


@dataclass(frozen=True)
class Lines:
    """Arrays with an entry for each line, in reading order."""

    features: NDArray[np.float32]
    label: NDArray[np.str_]
    begins: NDArray[np.bool_]
    found_kind: NDArray[np.str_]  # Of the block that the parser put it in.
    found_begins: NDArray[np.bool_]
    feature_names: list[str]

    def has(self, label: str) -> NDArray[np.bool_]:
        """A title is a heading too."""
        return np.isin(self.label, [label, "title"] if label == "heading" else [label])

    def feature(self, name: str) -> NDArray[np.float32]:
        return self.features[:, self.feature_names.index(name)]


def _differs_from_previous(values: Sequence[object]) -> NDArray[np.bool_]:
    return np.array(
        [index == 0 or value != values[index - 1] for index, value in enumerate(values)]
    )


def read(program: Path, pdfs: Sequence[Path], tier: str = "rules") -> Lines:
    """Reads `pdfs` with `program`, which is read_lines. A line with no label is left out."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "lines"
        subprocess.run([program, tier, out, *pdfs], check=True)
        head, *records = out.with_suffix(".tsv").read_bytes().split(b"\n")[:-1]
        names = head.decode().split()
        features = np.fromfile(out.with_suffix(".f32"), np.float32).reshape(-1, len(names))

    opened, truth = -1, None
    kept, true_labels, true_keys, found_keys, kinds = [], [], [], [], []
    for index, record in enumerate(records):
        file, page, x0, y0, x1, y1, found, kind = record.split(b"\t")
        if truth is None or int(file) != opened:
            opened = int(file)
            truth = labels.load(pdfs[opened].with_suffix(".json"))
        block = truth.block_at(int(page), [float(edge) for edge in (x0, y0, x1, y1)])
        if block is None:
            continue
        kept.append(index)
        true_labels.append(truth.blocks[block].kind)
        true_keys.append((file, page, block))
        found_keys.append((file, page, found))
        kinds.append(kind.decode())
    return Lines(
        features=features[kept],
        label=np.array(true_labels),
        begins=_differs_from_previous(true_keys),
        found_kind=np.array(kinds),
        found_begins=_differs_from_previous(found_keys),
        feature_names=names,
    )
