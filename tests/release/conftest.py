from pathlib import Path

import pytest
from octavo._native import ingest


@pytest.fixture(scope="session")
def build():
    """The build that the package is imported from, or else the one that scripts/test makes."""
    own = Path(ingest.__file__).resolve().parents[1]
    return own if (own / "CMakeCache.txt").exists() else Path(__file__).parents[2] / "build"
