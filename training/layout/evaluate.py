"""How well the tiers agree with the labels of generated pages."""

from collections.abc import Mapping

import lightgbm
import numpy as np
from numpy.typing import NDArray

from .lines import Lines

# The kinds of block that answer to a label.
_KINDS = {
    "heading": ["heading"],
    "text": ["paragraph"],
    "list": ["list_item", "contents"],
    "caption": ["caption"],
    "footnote": ["footnote"],
    "running_head": ["page_header", "page_footer"],
    "formula": ["formula"],
    "code": ["code"],
}


def _f1(truth: NDArray[np.bool_], found: NDArray[np.bool_]) -> float:
    return 2 * int((truth & found).sum()) / max(int(truth.sum() + found.sum()), 1)


def scores(lines: Lines) -> dict[str, float]:
    """The F1 over lines of each decision of the parser."""
    running = ~np.isin(lines.label, ["table", "figure"])  # Their blocks have no one beginning.
    return {"begins": _f1(lines.begins[running], lines.found_begins[running])} | {
        label: _f1(lines.has(label), np.isin(lines.found_kind, kinds))
        for label, kinds in _KINDS.items()
    }


def _forest_score(lines: Lines, label: str, forest: lightgbm.Booster) -> float:
    """Each true block is labelled by its first line, and no rule has a say."""
    chances = np.asarray(forest.predict(lines.features[lines.begins], num_threads=1))
    return _f1(lines.has(label), chances[np.cumsum(lines.begins) - 1] > 0.5)


def report(by_rules: Lines, by_model: Lines, forests: Mapping[str, lightgbm.Booster]) -> str:
    rules, model = scores(by_rules), scores(by_model)
    rows = [f"{'':14}rules  model  forest alone"]
    for name in rules:
        alone = f"{_forest_score(by_rules, name, forests[name]):.3f}" if name in _KINDS else ""
        rows.append(f"{name:14}{rules[name]:.3f}  {model[name]:.3f}  {alone}")
    return "\n".join(rows)
