"""The SDK, MCP and the CLI accept the same loose input, and refuse in the same words."""

import json

import anyio
import pytest

from recordar import InvalidInput, connect
from recordar.cli.app import run
from tests.mcp_client import in_process


@pytest.fixture(scope="module")
def visitor(shop):
    with connect(shop, join=False) as visitor:
        yield visitor


def by_mcp(shop, fields, fails=False):
    async def save():
        async with in_process(shop, format="json") as claude:
            return await claude.remember(fails=fails, **fields)

    return anyio.run(save)


def by_cli(shop, fields):
    fields = dict(fields)
    words = [fields.pop("key"), fields.pop("content")]
    options = [f"--{name.replace('_', '-')}={value}" for name, value in fields.items()]
    return run(["remember", *words, *options, "--json", "--project", str(shop)])


def test_loose_input_gives_the_same_entry(shop, visitor, capsys):
    loose = {
        "content": "Loose",
        "category": "DECISION",
        "tags": '["db", "the api"]',
        "links": "a, b;c",
        "file": "src\\types.ts:1",
        "path_scope": f"{shop}/src/**",
        "ttl": "2099-01-31",
        "importance": "High",
        "origin": "",
        "if_version": "0",
    }
    visitor.remember(key=" sdk ", **loose)
    by_mcp(shop, {"key": " mcp ", **loose})
    assert by_cli(shop, {"key": " cli ", **loose}) == 0
    assert json.loads(capsys.readouterr().out)["entry"]["key"] == "cli"
    for entry in map(visitor.show, ("sdk", "mcp", "cli")):
        assert (entry.category, entry.importance, entry.ttl.year) == ("decision", "high", 2099)
        assert (entry.tags, entry.links) == (("db", "the api"), ("a", "b", "c"))
        assert (entry.file, entry.path_scope) == ("src/types.ts:1", "src/**")


def test_a_file_may_be_named_as_an_editor_or_a_forge_names_it(shop, visitor):
    def file_of(written):
        return visitor.remember("named", "Named", file=written).entry.file

    assert file_of((shop / "src" / "my types.ts").as_uri()) == "src/my types.ts"
    assert file_of("src/types.ts#L3") == "src/types.ts:3"
    assert file_of("src/types.ts#L3-L9") == "src/types.ts:3-9"


def test_the_timeout_of_a_connection_is_loose_too(shop):
    with connect(shop, join=False, timeout="1m") as client:
        assert client.cautions("docs/none.md", limit="3").entries == ()
    with pytest.raises(InvalidInput, match=r"^timeout: "):
        connect(shop, timeout="soon")


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("key", " ", "empty"),
        ("key", "two\nlines", "line break"),
        ("key", "k" * 257, "limit is 256"),
        ("content", "", "empty"),
        ("content", "é" * (128 * 1024 + 1), "limit is 256 KiB"),
        ("category", "idea", "decision, pattern"),
        ("ttl", "soon", "no time"),
        ("file", "../elsewhere.py", "outside the repository"),
        ("file", "https://example.com/src/types.ts", "outside the repository"),
        ("tags", ";".join(map(str, range(65))), "limit is 64"),
        ("links", ";".join(map(str, range(257))), "limit is 256"),
        ("unset", "key", "none of"),
        ("if_version", "latest", "no whole number"),
    ],
    ids=lambda value: value[:12],
)
def test_unclear_input_is_refused_and_nothing_is_written(
    shop, visitor, capsys, field, value, cause
):
    fields = {"key": "refused", "content": "Refused", field: value}
    before = visitor.entries(all=True)
    with pytest.raises(InvalidInput, match=f"^{field}: .*{cause}.* Example: .") as refusal:
        visitor.remember(**fields)
    assert by_mcp(shop, fields, fails=True) == {"error": str(refusal.value)}
    assert by_cli(shop, fields) == 1
    assert capsys.readouterr() == ("", f"Error: {refusal.value}\n")
    assert visitor.entries(all=True) == before
