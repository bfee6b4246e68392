"""The broker as a process."""

import os
import signal
import time
from contextlib import suppress

from recordar.sdk.client import Client
from recordar.sdk.route import running_broker
from recordar.sdk.steps import Pause, Steps, operation
from recordar_broker.protocol.broker import BrokerStatus, Status
from recordar_broker.protocol.machine import Process

_STOP_SECONDS = 20


class ControlOperations(Client):
    @property
    def is_read_only(self) -> bool:
        """Whether this client has a key that may not write."""
        if path := self.project.remote():
            from recordar.sdk.remote import read_credentials

            return read_credentials(path).read_only
        return False

    @operation
    def status(self, *, start: bool = True) -> Steps[BrokerStatus]:
        """Without `start`, raises `NotRunning` instead of starting a broker."""
        return (yield from self.ask(Status(), autostart=start))

    @operation
    def stop_broker(self) -> Steps[int | None]:
        """Stop this machine's broker, even a hung one, and wait for it. Returns its pid, if any.

        The next request starts another, and no session ends over it.
        """
        connection = running_broker(self.project)
        if connection is None:
            self.project.require_local("stop")
            return None
        broker = connection.broker
        for way in (signal.SIGTERM, getattr(signal, "SIGKILL", signal.SIGTERM)):
            with suppress(ProcessLookupError):
                os.kill(broker.pid, way)
                os.kill(broker.pid, getattr(signal, "SIGCONT", way))
            if (yield from _ended(broker)):
                break
        return broker.pid


def _ended(process: Process) -> Steps[bool]:
    deadline = time.monotonic() + _STOP_SECONDS
    while process.is_alive() and time.monotonic() < deadline:
        yield Pause(0.01)
    return not process.is_alive()
