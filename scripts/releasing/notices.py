"""The licences of others' work in a release, read from the packages that it was built from."""

import re
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import Distribution, distribution
from pathlib import Path

from .wheel import GRAFTED, NATIVE, TESSDATA

# Headers and archives whose code is inside Octavo's own files.
COMPILED_IN = ["libc6-dev", "libcli11-dev", "libgcc-s1", "libzstd-dev", "nlohmann-json3-dev"]
COMMON_LICENCES = Path("/usr/share/common-licenses")

PREFACE = """\
Third-party notices for Octavo's one-file program and wheel

Each Debian package is named with its source and version. That source code is in Debian's archive:
`apt-get source NAME=VERSION`. The shared libraries are separate files in octavo.libs, changed only
in their names and search paths, and may be replaced.
"""

Notice = tuple[str, str]  # A title and a text.


def _dpkg_query(*arguments: str) -> list[str]:
    return subprocess.check_output(["dpkg-query", *arguments], text=True).splitlines()


def _debian(tree: Path) -> Iterator[Notice]:
    # auditwheel has put a hash into each name.
    libraries = [re.sub(r"-[0-9a-f]{8}\.", ".", path.name) for path in (tree / GRAFTED).iterdir()]
    patterns = [f"*/lib/*/{name}" for name in libraries]
    patterns += [str(TESSDATA / path.name) for path in (tree / NATIVE / "tessdata").iterdir()]
    owners = {line.split(": ")[0] for line in _dpkg_query("--search", *patterns)}
    fields = "--showformat=${Package} ${source:Package}=${source:Version}\n"
    referred = set()
    for line in sorted(set(_dpkg_query("--show", fields, *owners, *COMPILED_IN))):
        package, source = line.split()
        text = Path("/usr/share/doc", package, "copyright").read_text(errors="replace")
        referred.update(re.findall(r"common-licenses/([\w.-]*\w)", text))
        yield f"{package} (Debian source {source})", text
    for path in sorted(COMMON_LICENCES.iterdir()):
        if path.name in referred:
            yield str(path), path.read_text()


def _python(package: Distribution) -> list[Notice]:
    title = f"{package.name} {package.version}"
    files = [file for file in package.files or [] if "licenses" in file.parts]
    if not files:
        sys.exit(f"{title} has no licence files")
    return [
        (f"{title}: {file.name}", file.read_binary().decode(errors="replace")) for file in files
    ]


def _robin_map() -> Notice:
    """nanobind compiles it in, and has its licence only as the comment that heads it."""
    header = distribution("nanobind").locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h")
    return "tsl::robin_map, in nanobind", header.read_text().partition("*/")[0] + "*/\n"


def _cuda_runtime(toolkit: Path) -> Notice:
    # As NVIDIA's installer, its archives and its wheels leave it.
    places = ["EULA.txt", "LICENSE", "*/nvidia_cuda_runtime*/licenses/*"]
    paths = [path for place in places for path in toolkit.glob(place)]
    if not paths:
        sys.exit(f"{toolkit} has no EULA.txt, which must go with the CUDA runtime")
    return "NVIDIA's CUDA runtime", paths[0].read_text(errors="replace")


def notices(tree: Path, cuda_toolkit: Path | None) -> str:
    found = [*_debian(tree), *_python(distribution("pypdfium2"))]
    found += [*_python(distribution("nanobind")), _robin_map()]
    if cuda_toolkit is not None:
        found.append(_cuda_runtime(cuda_toolkit))
    rule = "=" * 100
    return PREFACE + "".join(f"\n{rule}\n{title}\n{rule}\n{text}" for title, text in found)
