"""What Recordar is measured against, and the one MCP client that talks to both servers."""

import json
import os
import sqlite3
import subprocess
from contextlib import contextmanager
from itertools import count

_PEER = "@modelcontextprotocol/server-memory"


class Fts5:
    def __init__(self):
        self._database = sqlite3.connect(":memory:")
        self._database.execute("CREATE VIRTUAL TABLE notes USING fts5(key, content)")

    def add(self, notes):
        rows = ((note.key, note.content) for note in notes)
        with self._database:
            self._database.executemany("INSERT INTO notes VALUES (?, ?)", rows)
            self._database.execute("INSERT INTO notes (notes) VALUES ('optimize')")

    def search(self, query):
        statement = "SELECT key, content FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10"
        return self._database.execute(statement, [" OR ".join(query.split())]).fetchall()


@contextmanager
def mcp_client(command, **options):
    """Gives `call(tool, **arguments)`. Bare JSON lines, so that the time is the server's."""
    ids = count()

    def send(**message):
        server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        server.stdin.flush()

    def request(method, **params):
        send(id=next(ids), method=method, params=params)
        result = json.loads(server.stdout.readline())["result"]
        assert not result.get("isError"), result
        return result

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **pipes, **options) as server:
        client = {"name": "benchmark", "version": "1"}
        request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send(method="notifications/initialized")
        yield lambda tool, **arguments: request("tools/call", name=tool, arguments=arguments)


class ServerMemory:
    """The reference MCP memory server, from npm."""

    def __init__(self, folder):
        install = ["npm", "install", "--silent", "--no-audit", "--prefix", folder / "peer", _PEER]
        subprocess.run(install, check=True)
        self._package = folder / "peer" / "node_modules" / _PEER
        self._file = folder / "memory.jsonl"
        self.version = json.loads((self._package / "package.json").read_text())["version"]

    @contextmanager
    def holding(self, notes):
        """Gives functions to save a note and to search."""
        lines = (json.dumps({"type": "entity", **_entity(note)}) for note in notes)
        self._file.write_text("\n".join(lines))
        command = ["node", self._package / "dist" / "index.js"]
        with mcp_client(command, env={**os.environ, "MEMORY_FILE_PATH": str(self._file)}) as call:
            yield (
                lambda note: call("create_entities", entities=[_entity(note)]),
                lambda query: call("search_nodes", query=query),
            )


def _entity(note):
    return {"name": note.key, "entityType": note.category, "observations": [note.content]}
