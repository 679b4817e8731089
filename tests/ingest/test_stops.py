"""A run that is stopped, by any means, ends as an unbroken one when it is run again."""

import os
import random
import re
import resource
import signal
import subprocess
import sys
import time

import pytest
from ingest.kit import DOCUMENTS, OCTAVO, assert_same_rows, documents_done, octavo
from octavo import load


@pytest.fixture
def arguments(corpus, model, out):
    return ["ingest", str(corpus), "-o", str(out), "--model", str(model), "--jobs", "1"]


def start(command):
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)


def pause_after_first_commit(process, out):
    while documents_done(out) == 0:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)
    process.send_signal(signal.SIGSTOP)


def finish_and_compare(arguments, out, unbroken):
    done = documents_done(out)
    result = octavo(*arguments)
    assert (result.returncode, result.stderr) == (0, "")
    unchanged = re.search(r"(\d+) documents? unchanged", result.stdout)
    assert (int(unchanged[1]) if unchanged else 0) >= done
    assert_same_rows(out, unbroken)
    assert "waiting       0 documents" in octavo("status", out).stdout


def test_kills_at_random_moments(arguments, out, unbroken):
    moments = random.Random(7)
    for attempt in range(12):
        with start([*OCTAVO, *arguments]) as process:
            time.sleep(moments.uniform(0.02, 0.05 * (attempt + 1)))
            process.kill()
        if documents_done(out):
            ids = [chunk["id"] for chunks, _ in load(out) for chunk in chunks]
            assert len(ids) == len(set(ids))
    finish_and_compare(arguments, out, unbroken)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_to_the_whole_group(arguments, out, unbroken, number):
    with start([*OCTAVO, *arguments]) as process:
        pause_after_first_commit(process, out)
        os.killpg(process.pid, number)
        process.send_signal(signal.SIGCONT)
        assert "the same command carries on" in process.stderr.read()
    assert process.returncode == -number
    assert 0 < documents_done(out) < DOCUMENTS
    finish_and_compare(arguments, out, unbroken)


def test_ctrl_c_interrupts_the_python_call(arguments, corpus, model, out, unbroken):
    code = "import octavo, sys; octavo.ingest(*sys.argv[1:3], model=sys.argv[3], jobs=1)"
    prelude = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    with start([sys.executable, "-c", prelude + code, corpus, out, model]) as process:
        pause_after_first_commit(process, out)
        os.killpg(process.pid, signal.SIGINT)
        process.send_signal(signal.SIGCONT)
        assert "KeyboardInterrupt" in process.stderr.read()
    finish_and_compare(arguments, out, unbroken)


def test_refused_write(arguments, out, unbroken):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))  # The commit log outgrows it.

    result = octavo(*arguments, preexec_fn=limit_files)
    assert result.returncode == 1
    assert "File too large" in result.stderr
    finish_and_compare(arguments, out, unbroken)


def test_readers_are_served_and_a_second_writer_is_refused(arguments, out, unbroken):
    with start([*OCTAVO, *arguments]) as process:
        pause_after_first_commit(process, out)
        second, status = octavo(*arguments), octavo("status", out)
        found = octavo("search", out, "river")
        process.kill()
    assert second.returncode == 1
    assert "another ingest is already writing" in second.stderr
    assert (status.returncode, found.returncode) == (0, 0)
    assert "waiting       0 " not in status.stdout
    finish_and_compare(arguments, out, unbroken)
