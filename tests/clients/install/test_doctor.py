import json
import os
import signal

import pytest

from recordar.hooks import failures
from recordar.install.hosts import HOSTS
from tests.support import RECORDAR


@pytest.fixture
def findings(cli):
    """What is not in order, by name. Each comes with a remedy."""

    def findings(code):
        checks = json.loads(cli("doctor --json", code))["checks"]
        found = [check for check in checks if check["state"] != "ok"]
        assert all(check["remedy"] for check in found)
        return {check["name"]: f"{check['detail']} {check['remedy']}" for check in found}

    return findings


def test_an_untouched_repository_is_told_to_run_init_and_stays_untouched(repo, findings):
    assert "recordar init" in findings(0)["agents"]
    assert not (repo / ".git/recordar").exists()


def test_each_fault_in_a_set_up_is_named_with_its_remedy(cli, repo, home, findings):
    cli(f"init --yes --agent {','.join(HOSTS)}")
    assert findings(0).keys() == {"claude", "codex", "gemini"}, "these wait for trust"
    (home / ".gemini").mkdir()
    (home / ".gemini/trustedFolders.json").write_text(json.dumps({str(repo): "TRUST_FOLDER"}))
    (repo / ".cursor/mcp.json").unlink()
    (repo / "opencode.json").write_text("{")
    (repo / ".codex/config.toml").write_text("[[hooks]]\n")
    kiro = repo / ".kiro/settings/mcp.json"
    kiro.write_text(kiro.read_text().replace(RECORDAR, "/gone/recordar"))
    failures.record(str(repo / ".git/recordar"), "claude", "PreToolUse", "deadline", "Gave\nup\x1b")

    found = findings(1)

    assert found.keys() == {"claude", "codex", "cursor", "opencode", "kiro", "hooks"}
    assert "lacks Recordar's MCP server" in found["cursor"] and "--agent cursor" in found["cursor"]
    assert "not valid JSON" in found["opencode"] and "/gone/recordar" in found["kiro"]
    assert "[[hooks]]" in found["codex"]
    assert "PreToolUse failed once" in found["hooks"] and "recordar stop" in found["hooks"]
    assert "\x1b" not in cli("doctor", 1)


def test_a_missing_model_a_hung_broker_and_broken_settings_are_problems(
    cli, repo, findings, monkeypatch
):
    broker = json.loads(cli("status --json"))["pid"]
    cli(f"config model {repo}/no-model")
    assert "init --semantic" in findings(1)["model"]
    monkeypatch.setattr("recordar.install.doctor._BROKER_SECONDS", 0.2)
    os.kill(broker, signal.SIGSTOP)
    assert "recordar stop" in findings(1)["broker"]
    (repo / ".git/recordar/settings.json").write_text("{")
    assert "settings.json" in findings(1)["store"]


def test_a_changed_byte_in_the_store_is_a_problem(cli, repo, findings):
    cli(["remember", "money", "Prices are whole cents"])
    cli("stop")
    for data in (repo / ".git/recordar").rglob("*.mdb"):
        data.write_bytes(data.read_bytes().replace(b"whole cents", b"whole pence"))
    assert "recordar" in "".join(map(findings(1).get, ("store", "broker"), ("", "")))
