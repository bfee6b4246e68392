"""The two seconds here are a promise, and a timer in the server keeps it even under load."""

import psutil

from recordar import connect
from tests.mcp_client import Wire
from tests.support import eventually


def test_a_server_whose_stdin_closes_mid_wait_is_gone_with_its_session(repo):
    with Wire(repo) as server:
        server.call("touch", paths="README.md")
        with connect(repo, agent="holder") as holder, holder.claim("src/**"):
            server.start("claim", paths="src/**", wait=600)
            eventually(lambda: holder.claims().waiting)
            server.process.stdin.close()
            assert server.process.wait(timeout=2) == 0
            eventually(lambda: len(holder.sessions().sessions) == 1, seconds=2)
            assert not holder.claims().waiting


def test_a_hung_broker_does_not_keep_a_server(repo):
    with Wire(repo) as server, connect(repo, join=False) as visitor:
        server.call("sessions")
        broker = psutil.Process(visitor.status().pid)
        broker.suspend()
        server.start("recall")
        server.process.stdin.close()
        assert server.process.wait(timeout=20) == 0  # A request gives up after 30.
        broker.resume()
        eventually(lambda: not visitor.sessions().sessions)
