import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from kerneljudge.result import Verdict
from tests.building.helpers import script_of, unseen
from worker.build.cache import BuildCache

HOLDER = """
import sys, pathlib
from worker.build.cache import BuildCache
def make():
    print("making", flush=True)
    return sys.stdin.buffer.readline()
BuildCache(pathlib.Path(sys.argv[1]), 1000).get_or_make("key", make)
"""


@pytest.fixture
def holder(tmp_path):
    """Another process, in the middle of making the entry."""
    command = [sys.executable, "-c", HOLDER, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"making\n"
        yield process


def test_a_waiter_gets_what_another_process_made(tmp_path, holder):
    cache = BuildCache(tmp_path, 1000)
    with pytest.raises(BlockingIOError), cache.lock("key", wait=False):
        pass
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(cache.get_or_make, "key", lambda: b"ours")
        holder.communicate(b"theirs\n")
        assert waiter.result() == (b"theirs\n", True)


def test_a_killed_build_blocks_nobody(tmp_path, holder):
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(BuildCache(tmp_path, 1000).get_or_make, "key", lambda: b"ours")
        holder.send_signal(signal.SIGKILL)
        assert waiter.result() == (b"ours", False)
    assert [path.name for path in tmp_path.glob("*/*")] == ["key"]


def test_makers_that_fail_take_turns_and_store_nothing(tmp_path):
    cache, inside = BuildCache(tmp_path, 1000), threading.Lock()

    def make():
        assert inside.acquire(blocking=False)
        os.sched_yield()
        inside.release()
        raise TimeoutError

    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(cache.get_or_make, "key", make) for _ in range(200)]
    assert {type(attempt.exception()) for attempt in attempts} == {TimeoutError}
    assert list(tmp_path.glob("*/*")) == []


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-1], lambda data: data[:-1] + b"?"])
def test_a_damaged_entry_is_made_again(tmp_path, damage):
    cache = BuildCache(tmp_path, 1000)
    cache.get_or_make("key", lambda: b"first")
    cache.path("key").write_bytes(damage(cache.path("key").read_bytes()))
    assert cache.get_or_make("key", lambda: b"second") == (b"second", False)


def test_the_cap_drops_what_was_used_longest_ago(tmp_path):
    cache = BuildCache(tmp_path, 1000)
    for number in range(30):
        cache.get_or_make(f"key{number}", lambda: b"x" * 100)
        os.utime(cache.path(f"key{number}"), (number, number))
        cache.get_or_make("key0", lambda: b"made again")
        assert sum(path.stat().st_size for path in tmp_path.glob("*/*")) <= 1000
    assert cache.get_or_make("key0", bytes) == (b"x" * 100, True)
    assert cache.path("key29") and not cache.path("key1")


def test_identical_builds_compile_once(make_builder):
    script, builders = script_of(unseen()), [make_builder(), make_builder()]
    with ThreadPoolExecutor(4) as pool:
        bundles = list(pool.map(lambda each: each.build(script, "9.0"), builders * 2))
    assert sorted(bundle.builds[0].cached for bundle in bundles) == [False, True, True, True]
    assert all(bundle.libraries == bundles[0].libraries for bundle in bundles)


def test_a_cached_error_is_placed_in_each_script(builder):
    script = script_of(unseen("int broken = undeclared;"))
    first, second = (builder.build(text, "9.0") for text in (script, "\n\n" + script))
    assert second.builds[0].cached
    assert second.failure.diagnostics[0].line == first.failure.diagnostics[0].line + 2


def test_a_limit_is_not_cached(make_builder, builder):
    script = script_of(unseen())
    failure = make_builder(build_seconds=0.01).build(script, "9.0").failure
    assert failure.verdict == Verdict.TIMEOUT
    assert "limit of 0.01 s" in failure.message
    assert builder.build(script, "9.0").failure is None
