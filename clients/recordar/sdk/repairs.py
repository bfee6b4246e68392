"""Runs one of the broker's offline repairs, which works even when no broker can start."""

from typing import TypeVar

import msgspec

from recordar.sdk.client import OnProgress
from recordar.sdk.route import broker_command
from recordar.sdk.steps import Slow, Steps
from recordar_broker.protocol.errors import InternalError, RecordarError
from recordar_broker.protocol.wire import Response

T = TypeVar("T")


def repair(
    result: type[T], name: str, store: str, option: str | None = None, progress: OnProgress = None
) -> Steps[T]:
    """If this is cut short the process is killed, which leaves the old store or the new one."""
    import subprocess

    command = broker_command("repair", name, store, *filter(None, [option]))
    pipe, last_words = subprocess.PIPE, b""
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=subprocess.STDOUT
    ) as process:
        try:
            while process.stdout and (line := (yield Slow(process.stdout.readline))):
                if not line.startswith(b'{"id"'):
                    last_words = line
                    continue
                response = msgspec.json.decode(line, type=Response)
                if response.error:
                    raise RecordarError.from_failure(response.error)
                if response.progress is None:
                    return msgspec.json.decode(response.body, type=result)
                if progress:
                    progress(response.progress)
        finally:
            process.kill()
    raise InternalError(f"The {name} stopped short. {last_words.decode(errors='replace').strip()}")
