"""The compiled extensions, with the programs and modules that they run."""

import re
from importlib import import_module
from types import ModuleType

_EXTENSIONS = ("attention", "encoder", "ingest", "parse", "queue")

# What a build from source links. Each package brings the library, whatever its version.
_PACKAGES = {
    "libfmt": "libfmt-dev",
    "libhwy": "libhwy-dev",
    "libicudata": "libicu-dev",
    "libicuuc": "libicu-dev",
    "libxxhash": "libxxhash-dev",
    "libyaml-cpp": "libyaml-cpp-dev",
}


def __getattr__(name: str) -> ModuleType:
    """Load an extension, and name the package of any library that it lacks."""
    if name not in _EXTENSIONS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return import_module(f"{__name__}.{name}")
    except ImportError as error:
        missing = re.match(r"([\w-]+)\.so\S*: cannot open shared object", str(error))
        if missing is None or missing[1] not in _PACKAGES:
            raise
        remedy = f"on Debian or Ubuntu: apt-get install {_PACKAGES[missing[1]]}"
        raise ImportError(f"{error}; {remedy}") from None
