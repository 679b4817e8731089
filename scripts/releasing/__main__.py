"""Makes the wheel, the one-file program and their notices from a wheel as it was built."""

import argparse
import re
import shutil
import tempfile
from pathlib import Path

from .needs import describe_needs
from .notices import notices
from .one_file import write_one_file
from .wheel import GRAFTED, NATIVE, pack, repaired_tree

NOTICES = "THIRD-PARTY-NOTICES.txt"


def cuda_of(build: Path, tree: Path) -> tuple[Path, str] | None:
    """Return the toolkit and its version, if the wheel has CUDA modules."""
    if not any((tree / NATIVE).glob("*_cuda.so")):
        return None
    record = max(build.glob("CMakeFiles/*/CMakeCUDACompiler.cmake")).read_text()
    values = dict(re.findall(r'set\(CMAKE_CUDA_COMPILER_(\w+) "(.*)"\)', record))
    return Path(values["TOOLKIT_ROOT"]), values["VERSION"]


def program_files(tree: Path) -> dict[str, Path]:
    """All that is not for Python, laid out as in the wheel, so that the search paths hold."""
    program = tree / NATIVE / "octavo"
    paths = [program, *sorted((tree / NATIVE).rglob("*")), *sorted((tree / GRAFTED).iterdir())]
    return {
        str(path.relative_to(tree)): path
        for path in paths
        if path.is_file() and path.suffix not in (".py", ".pyi") and ".cpython-" not in path.name
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/release", description=__doc__)
    for name in ["wheel", "build", "dist"]:
        parser.add_argument(name, type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--level", type=int, default=19, help="zstd's, from 1 (quick) to 19")
    asked = parser.parse_args()

    with tempfile.TemporaryDirectory() as work:
        tree = repaired_tree(asked.wheel, Path(work))
        cuda = cuda_of(asked.build, tree)
        (licences,) = tree.glob("*.dist-info/licenses")
        (licences / NOTICES).write_text(notices(tree, cuda[0] if cuda else None))
        shutil.copy(licences / NOTICES, asked.dist)
        shutil.copy(pack(tree, Path(work) / "wheel"), asked.dist)

        files = program_files(tree) | {name: licences / name for name in ["LICENSE", NOTICES]}
        launcher = asked.build / "bin/octavo-launcher"
        write_one_file(launcher, files, asked.level, asked.dist / "octavo")
        print(describe_needs(list(files.values())))
        print(f"A GPU needs a driver for CUDA {cuda[1]}" if cuda else "It has no CUDA modules")


if __name__ == "__main__":
    main()
