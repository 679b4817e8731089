"""A smaller soak over three hosts in network namespaces, with kills and partitions. Needs root.

python benchmarks/queue_partition.py FOLDER [TASKS]

The client, the scheduler and the bridge have a namespace of their own, so the machine's network
is untouched. A host that is cut off keeps the folder, so only its epoch stops it from writing.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from distributed import Client, LocalCluster
from octavo.queue import Executor
from queue_soak import task, verify

HOSTS = 3
LEASE_S = 5


def ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True)


def start_host(stack: ExitStack, number: int, scheduler: str) -> None:
    """The namespace has no name, and goes with its last process."""
    address = f"10.0.0.{number + 2}"
    script = f"""echo made; read linked
        ip link set lo up; ip address add {address}/24 dev eth0; ip link set eth0 up
        exec "$0" -m distributed.cli.dask_worker {scheduler} --host {address} --nthreads 1 \
            --no-dashboard 2>/dev/null"""
    host = subprocess.Popen(
        ["unshare", "--net", "sh", "-ec", script, sys.executable],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,
    )
    stack.enter_context(host)
    stack.callback(stop_group, host.pid)
    assert host.stdin and host.stdout and host.stdout.readline()
    ip(f"link add port{number} type veth peer name eth0 netns {host.pid}")
    ip(f"link set port{number} master hub up")
    host.stdin.write(b"\n")
    host.stdin.flush()


def stop_group(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)


def host_of_first_shard(executor: Executor) -> tuple[str, str]:
    while not ((place := executor._session.lanes[0].place) and place.address):
        time.sleep(0.1)
    return place.address, f"port{int(place.address.split(':')[1].rpartition('.')[2]) - 2}"


def soak(scratch: Path, tasks: int, stack: ExitStack) -> None:
    for words in "link set lo up", "link add hub type bridge", "link set hub up":
        ip(words)
    ip("address add 10.0.0.1/24 dev hub")
    cluster = stack.enter_context(LocalCluster(n_workers=0, host="10.0.0.1", silence_logs=50))
    client = stack.enter_context(Client(cluster))
    for number in range(HOSTS):
        start_host(stack, number, cluster.scheduler_address)
    client.wait_for_workers(HOSTS)
    executor = Executor(scratch / "queue", client=client, shards=HOSTS, lease=LEASE_S)
    stack.callback(executor.close)
    (scratch / "runs").mkdir()
    work = partial(task, str(scratch / "runs"))

    faults = ["cut", "kill", "cut", "kill", "cut"]
    for turn, fault in enumerate(faults):
        numbers = range(tasks * turn // len(faults), tasks * (turn + 1) // len(faults))
        client.wait_for_workers(HOSTS)
        address, port = host_of_first_shard(executor)
        pid = client.run(os.getpid, workers=[address])[address]
        executor.map(work, numbers)
        pending, start = executor.stats().pending, time.perf_counter()
        if fault == "cut":
            ip(f"link set {port} nomaster")  # Its packets vanish, and no socket is told.
        else:
            os.kill(pid, signal.SIGKILL)
        executor.join()
        print(
            f"{fault} {address}: {pending:,} pending, done in {time.perf_counter() - start:.1f} s"
        )
        ip(f"link set {port} master hub")
        time.sleep(LEASE_S)
    verify(executor, scratch / "runs", tasks)


if __name__ == "__main__":
    if sys.argv[1] != "--inside":
        os.execvp(
            "unshare", ["unshare", "--net", sys.executable, __file__, "--inside", *sys.argv[1:]]
        )
    with tempfile.TemporaryDirectory(dir=sys.argv[2]) as folder, ExitStack() as resources:
        soak(Path(folder), int(sys.argv[3]) if len(sys.argv) > 3 else 200_000, resources)
