from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import anyio
import pytest

from recordar import Broadcast, ClaimRefused, NotFound, aconnect, connect
from tests.support import end_processes_under, kill_broker, make_repository, python


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdk")
    yield make_repository(folder / "shop")
    end_processes_under(folder)


def saved_keys(events, count):
    saves = (event for event in events if event.kind == "remembered")
    return [event.fact.entry.key for event in islice(saves, count)]


def test_a_session_lasts_for_its_block_and_a_visitor_is_none(repo):
    with connect(repo, join=False) as visitor:
        with connect(repo, agent="planner") as session:
            listed = {each.id: each.agent for each in visitor.sessions().sessions}
            assert listed[session.id] == "planner"
        assert set(listed) - {each.id for each in visitor.sessions().sessions} == {session.id}
        assert "sdk" not in listed.values()


MANY_CLIENTS = """
import resource, sys, recordar
resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
clients = [recordar.connect(sys.argv[1], join=False) for _ in range(400)]
print(len({client.status().pid for client in clients}))
"""

OUT_OF_FILES = """
import os, resource, sys, recordar
recordar.connect(sys.argv[1], join=False).status()
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
client, files = recordar.connect(sys.argv[1], join=False), []
try:
    while True:
        files.append(os.dup(0))
except OSError:
    os.close(files.pop())
try:
    client.status()
except recordar.Unavailable as error:
    print(error)
for file in files:
    os.close(file)
print(client.status().store)
"""

FORKING = """
import os, sys, recordar
client = recordar.connect(sys.argv[1], join=False)
client.remember("before-fork", "From the parent")
if os.fork() == 0:
    client.remember("after-fork", "From the child")
    os._exit(0)
os.wait()
print(client.show("after-fork").content)
"""


def test_one_process_may_hold_hundreds_of_connections(repo):
    with python(MANY_CLIENTS, repo) as process:
        assert process.stdout.read() == "1\n"


def test_a_process_out_of_files_is_told_so_and_recovers(repo):
    with python(OUT_OF_FILES, repo) as process:
        refusal, store = process.stdout.read().splitlines()

    assert "raise `ulimit -n`" in refusal
    assert store.endswith("recordar")


def test_a_forked_child_and_its_parent_both_go_on(repo):
    with python(FORKING, repo) as process:
        assert process.stdout.read() == "From the child\n"


def test_threads_may_share_a_session(join):
    session = join()

    with ThreadPoolExecutor(8) as pool:
        saves = list(pool.map(lambda n: session.remember(f"thread-{n}", f"Note {n}"), range(64)))

    assert [saved.entry.content for saved in saves] == [f"Note {n}" for n in range(64)]


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_the_same_operations_run_under_anyio(repo, backend):
    async def main():
        async with aconnect(repo, agent="a") as first, aconnect(repo, agent="b") as second:
            async with second.subscribe() as events:
                async with anyio.create_task_group() as tasks:
                    for n in range(10):
                        tasks.start_soon(first.remember, f"{backend}-{n}", f"About {backend}")
                seen = {(await anext(events)).fact.entry.key for _ in range(10)}
            assert seen == {f"{backend}-{n}" for n in range(10)}
            assert len((await second.recall(backend, limit=20)).entries) == 10
            with pytest.raises(NotFound):
                await second.show("missing")
            async with first.claim("src/**"):
                with pytest.raises(ClaimRefused):
                    await second.claim("src/db/*.py")

    anyio.run(main, backend=backend)


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_a_cancelled_wait_leaves_the_queue(repo, join, backend):
    holder = join("holder")

    async def main():
        async with aconnect(repo, agent="waiter") as waiter:
            async with waiter.subscribe() as events, anyio.create_task_group() as waiting:
                waiting.start_soon(lambda: waiter.acquire("docs", wait=60))
                await anext(events)
                waiting.cancel_scope.cancel()
            holder.release()
            assert (await waiter.claims()).claims == ()

    holder.acquire("docs")
    anyio.run(main, backend=backend)


def test_a_subscription_misses_and_repeats_nothing_across_a_kill(repo, join):
    session = join()
    with session.subscribe() as events:
        session.remember("before", "One")
        assert saved_keys(events, 1) == ["before"]

        session.remember("unread", "Two")
        kill_broker(repo)
        session.remember("after", "Three")

        assert saved_keys(events, 2) == ["unread", "after"]


def test_a_subscriber_that_stalls_gets_the_rest_from_the_log(join):
    session = join()
    with session.subscribe() as events:
        session.remember("first", "Text")
        next(events)
        for n in range(20):
            session.remember(f"large-{n}", "Too large for a broadcast. " * 2000)

        assert saved_keys(events, 20) == [f"large-{n}" for n in range(20)]


def test_a_subscription_can_start_in_the_past(join):
    session = join()
    start = session.remember("old", "Text").seq
    session.remember("newer", "Text")

    with session.subscribe(since=start) as events:
        assert saved_keys(events, 1) == ["newer"]


def test_a_heartbeat_has_the_head_and_the_live_sessions(join):
    session = join()
    head = session.remember("beat", "Text").seq

    with session.watch() as items:
        beat = next(item for item in items if isinstance(item, Broadcast))

    assert beat.head >= head
    assert session.id in {pulse.session for pulse in beat.sessions}


def test_the_blocking_sdk_imports_nothing_heavy(repo):
    script = """if True:
        import sys, recordar
        with recordar.connect(sys.argv[1]) as session:
            session.remember("light", "Text"), session.recall("text")
        print(*sys.modules)
    """
    modules = set(python(script, repo).communicate()[0].split())

    assert "zmq" in modules
    assert not modules & {"anyio", "click", "lmdb", "mcp", "numpy", "rich", "structlog"}
