"""Types one page's examples in order, as a reader would: python -m manual.follow PAGE

Only addresses are changed: the server and the cluster get free ports.
"""

import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from ingest.kit import OCTAVO
from manual.pages import blocks_of
from serve.kit import Server

# The installed program stands for scripts/run, which builds it first.
SHELL = f"""
octavo() {{ {shlex.join(OCTAVO)} "$@"; }}
scripts/run() {{ octavo "$@"; }}
python() {{ {shlex.quote(sys.executable)} "$@"; }}
curl() {{ command curl --fail-with-body --noproxy '*' "$@"; }}
URL=file://$PWD/report.pdf
"""


class Reader:
    def __init__(self, stack):
        self.stack = stack
        self.variables = {"__name__": "__main__"}
        self.addresses = {}

    def start_cluster(self):
        from local_cluster import local_client

        client = self.variables["client"] = self.stack.enter_context(local_client())
        self.addresses["tcp://HOST:8786"] = client.scheduler.address

    def here(self, text):
        for written, address in self.addresses.items():
            text = text.replace(written, address)
        return text

    def python(self, block):
        exec(self.here(block), self.variables)

    def sh(self, block):
        for line in block.replace("\\\n", "").splitlines():
            if line.startswith("octavo serve"):
                server = self.stack.enter_context(Server(*shlex.split(line, comments=True)[2:]))
                self.addresses["localhost:3002"] = f"127.0.0.1:{server.port}"
            else:
                subprocess.run(
                    ["bash", "-eo", "pipefail", "-c", SHELL + self.here(line)], check=True
                )


if __name__ == "__main__":
    blocks = blocks_of(Path(sys.argv[1]), "sh", "python")
    with ExitStack() as stack:
        reader = Reader(stack)
        if any(re.search(r"client=client|\(client,|--scheduler", text) for _, text in blocks):
            reader.start_cluster()
        for language, text in blocks:
            getattr(reader, language)(text)
