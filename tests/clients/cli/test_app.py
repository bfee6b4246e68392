import json
import subprocess
from pathlib import Path

from recordar.cli.app import COMMANDS, run
from tests.support import RECORDAR, run_cli


def test_every_command_is_in_the_help_and_in_the_reference(capsys):
    reference = (Path(__file__).parents[3] / "docs/cli.md").read_text("utf-8")
    assert run([]) == 0
    listing = capsys.readouterr().out
    for name in " ".join(names for group in COMMANDS.values() for names in group.values()).split():
        assert f"\n  {name} " in listing and f"| `{name}" in reference
        assert run([name, "--help"]) == 0


def test_status_can_look_without_starting_and_stop_ends_the_broker(repo, capsys):
    place = ["--project", str(repo), "--json"]
    assert run(["status", "--no-start", *place]) == 1
    assert not (repo / ".git/recordar").exists()
    assert run(["status", *place]) == run(["stop", *place]) == 0
    status, stopped = map(json.loads, capsys.readouterr().out.splitlines())
    assert (status["head"], status["store"]) == (0, str(repo / ".git/recordar"))
    assert stopped == {"stopped": True, "pid": status["pid"]}


def test_in_the_home_folder_it_says_how_to_name_a_project(scratch_home):
    done = run_cli(scratch_home, "list", check=False)
    assert (done.returncode, done.stdout) == (1, "") and "--project DIR" in done.stderr


def test_a_closed_pipe_ends_a_command_quietly(shop):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([RECORDAR, "status"], cwd=shop, **pipes) as command:
        command.stdout.close()
        assert (command.stderr.read(), command.wait()) == (b"", 141)


def test_a_pipe_gets_utf_8_in_any_locale(shop, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = run_cli(shop, "remember", "año", "-5 °C 🎉", "--json", encoding="utf-8")
    assert json.loads(done.stdout)["entry"]["content"] == "-5 °C 🎉"


def test_closed_streams_are_no_error(shop):
    closed = ["sh", "-c", '"$0" stats <&- >&- 2>&-', RECORDAR]
    assert subprocess.run(closed, cwd=shop).returncode == 0
