import os
import signal
import time
from contextlib import ExitStack, contextmanager

import cloudpickle
import dask
import pytest
from distributed import Client, LocalCluster
from octavo.queue import Executor

PATIENCE_S = 90  # Only a failing test waits so long.
DASK_SETTINGS = {
    "distributed.worker.multiprocessing-method": "forkserver",  # Workers come back sooner.
    "distributed.deploy.lost-worker-timeout": "1h",
}


@pytest.fixture(autouse=True)
def send_tests_by_value(request):
    cloudpickle.register_pickle_by_value(request.module)


@contextmanager
def local_client(workers=2, threads=1, **scheduler):
    with (
        dask.config.set(DASK_SETTINGS),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False, **scheduler},
            memory_limit=0,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def worker_pids(client):
    """Waits until each nanny has a worker that answers."""

    def pids():
        found = client.run(os.getpid, on_error="ignore")
        return len(found) == len(client.cluster.workers) and found

    return wait_until(pids)


@pytest.fixture
def until():
    return wait_until


@pytest.fixture
def new_client():
    return local_client


@pytest.fixture(scope="module")
def shared_client():
    with local_client(workers=2, threads=2) as client:
        yield client


@pytest.fixture
def client(shared_client):
    """Two workers of two threads."""
    worker_pids(shared_client)
    return shared_client


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "queue"


@pytest.fixture
def open_queue(client, folder):
    """Opens executors that are closed at the test's end, whatever they still hold."""
    with ExitStack() as stack:

        def open_queue(path=folder, **options):
            executor = Executor(path, client=client, **options)
            stack.callback(executor.close)
            return executor

        yield open_queue


@pytest.fixture(params=["durable", "transient"])
def executor(request, open_queue):
    return open_queue() if request.param == "durable" else open_queue(None)


@pytest.fixture
def signal_host(client):
    """Signals the worker that hosts an executor's first shard, and returns its pid."""

    def send(executor, number=signal.SIGKILL):
        lane = executor._session.lanes[0]
        pid = wait_until(lambda: (at := lane.place) and worker_pids(client).get(at.address))
        os.kill(pid, number)
        return pid

    return send


@pytest.fixture
def gate(tmp_path):
    """A task `hold` that notes each of its starts, and runs until the gate is opened."""

    class Gate:
        def hold(self, name=None):
            self.note(name)
            while not (tmp_path / "open").exists() and tmp_path.exists():
                time.sleep(0.01)
            return name

        def note(self, name):
            with (tmp_path / "starts").open("a") as starts:
                starts.write(f"{name}\n")

        def starts(self):
            return (tmp_path / "starts").read_text().split()

        def open(self):
            (tmp_path / "open").touch()

    (tmp_path / "starts").touch()
    yield Gate()
    Gate().open()
