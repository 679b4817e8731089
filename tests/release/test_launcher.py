"""The front of the one-file program, carrying a shell in place of Octavo."""

import fcntl
import os
import random
import resource
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from scripts.releasing.one_file import write_one_file

DATA = random.Random(0).randbytes(1 << 20)
WHERE = "readlink /proc/$$/exe"


@pytest.fixture
def make(build, tmp_path):
    def make(data=DATA, name="program"):
        (tmp_path / "data").write_bytes(data)
        files = {"bin/sh": Path(shutil.which("dash")), "share/data": tmp_path / "data"}
        write_one_file(build / "bin/octavo-launcher", files, 1, tmp_path / name)
        return tmp_path / name

    return make


@pytest.fixture
def program(make):
    return make()


@pytest.fixture
def env(tmp_path):
    return {"PATH": os.defpath, "HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp")}


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "home/.cache/octavo"


@pytest.fixture
def spare(tmp_path):
    return tmp_path / f"tmp/octavo-{os.geteuid()}"


def run(program, env, script, *arguments, **options):
    command = [program, "-c", script, *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60, **options)


def unpacked(program, env):
    result = run(program, env, WHERE, check=True)
    folder = Path(result.stdout.strip()).parents[1]
    return folder, result.stderr


def test_arguments_input_status_and_signals_pass_through(program, env):
    result = run(program, env, 'cat; printf "[%s]" "$@"; exit 7', "sh", "", "a b", "é", input="in")
    assert (result.returncode, result.stdout, result.stderr) == (7, "in[][a b][é]", "")
    assert run(program, env, "kill $$").returncode == -signal.SIGTERM


def test_the_program_inherits_nothing_from_the_unpacking(program, env):
    script = "env; umask; ls /proc/self/fd; grep -E 'Sig(Ign|Blk)' /proc/self/status"
    assert run(program, env, script).stdout == run("dash", env, script).stdout != ""


def test_it_unpacks_once_and_privately(program, env, cache):
    folder, said = unpacked(program, env)
    assert (folder.parent, said) == (cache, "")
    assert (folder / "share/data").read_bytes() == DATA
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    before = (folder / "share/data").stat()
    with (cache / "lock").open() as lock:  # A later start waits for nobody.
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert unpacked(program, env) == (folder, "")
    assert (folder / "share/data").stat() == before


def test_the_folder_goes_by_the_contents(make, program, env):
    assert unpacked(make(name="copy"), env) == unpacked(program, env)
    assert unpacked(make(DATA[::-1], "other"), env) != unpacked(program, env)


def test_many_may_start_at_once(program, env, tmp_path):
    script = f'cmp "$(dirname "$({WHERE})")/../share/data" "$0"'
    command = [program, "-c", script, tmp_path / "data"]
    started = [subprocess.Popen(command, env=env) for _ in range(12)]
    assert [process.wait(60) for process in started] == [0] * 12


def test_a_start_that_was_killed_leaves_nothing_in_the_way(make, env, cache):
    data = DATA * 32
    program = make(data)
    process = subprocess.Popen([program, "-c", "read line"], env=env, stdin=subprocess.PIPE)
    while not any(cache.glob("*/bin/sh")):
        assert process.poll() is None
    process.kill()
    process.communicate()
    folder, _ = unpacked(program, env)
    assert (folder / "share/data").read_bytes() == data
    assert {path.name for path in cache.iterdir()} == {"lock", folder.name}


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"short")])
def test_a_lost_file_comes_back(program, env, harm):
    folder, _ = unpacked(program, env)
    harm(folder / "share/data")
    assert unpacked(program, env) == (folder, "")
    assert (folder / "share/data").read_bytes() == DATA


def test_the_choice_of_cache(program, env, tmp_path, cache, spare):
    chosen = tmp_path / "my cache"
    assert unpacked(program, env | {"XDG_CACHE_HOME": str(chosen)})[0].parent == chosen / "octavo"
    assert unpacked(program, env | {"XDG_CACHE_HOME": "relative"})[0].parent == cache
    del env["HOME"]
    folder, said = unpacked(program, env)
    assert (folder.parent, said) == (spare, "")


def test_an_unwritable_cache_is_reported_once(program, env, tmp_path, spare):
    (tmp_path / "home").touch()
    folder, said = unpacked(program, env)
    assert folder.parent == spare
    assert f"unpacked into {spare}, because cannot create the folder {tmp_path}/home" in said
    assert unpacked(program, env) == (folder, "")


def test_a_cache_that_others_may_write_is_not_run(program, env, cache, spare):
    unpacked(program, env)
    cache.chmod(0o777)
    folder, said = unpacked(program, env)
    assert folder.parent == spare
    assert f"other users may write in {cache}" in said


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
@pytest.mark.parametrize("given", ["home/.cache", "home/.cache/octavo"])
def test_another_users_cache_is_not_run(program, env, tmp_path, spare, given):
    unpacked(program, env)
    os.chown(tmp_path / given, 12345, 12345)
    folder, said = unpacked(program, env)
    assert folder.parent == spare
    assert f"{tmp_path / given} belongs to another user" in said


def test_without_room_it_says_so_and_keeps_nothing(program, env, cache, spare):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(DATA) // 2,) * 2)

    result = run(program, env, "true", preexec_fn=limit)
    assert result.returncode == 1
    assert "File too large; set XDG_CACHE_HOME to a folder of yours with 2 MB free" in result.stderr
    kept = [path.name for path in [*cache.rglob("*"), *spare.rglob("*")] if path.is_file()]
    assert kept == ["lock", "lock"]


@pytest.mark.parametrize("harm", ["cut", "flip"])
def test_a_damaged_file_is_refused(program, env, harm):
    contents = bytearray(program.read_bytes())
    contents[-1000] ^= 1
    program.write_bytes(contents[:-1000] if harm == "cut" else contents)
    result = run(program, env, "true")
    assert result.returncode == 1
    assert "cut short or damaged" in result.stderr
