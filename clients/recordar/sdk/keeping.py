"""Erasing, checking, copying and repairing the store."""

from recordar.sdk import inputs
from recordar.sdk.client import Client, OnProgress
from recordar.sdk.steps import Steps, operation
from recordar_broker.protocol.keeping import Erase, EraseMessage, Erasure


class KeepingOperations(Client):
    @operation
    def erase(self, key: str, *, progress: OnProgress = None) -> Steps[Erasure]:
        """Remove every version of an entry, and its key, for good.

        Backups and exports that you made yourself are not covered.
        """
        return (yield from self.ask(Erase(inputs.key(key)), progress=progress))

    @operation
    def erase_message(self, seq: int | str, *, progress: OnProgress = None) -> Steps[Erasure]:
        """Remove the text of the message that an event holds, for good."""
        number = inputs.required("seq", inputs.integer("seq", seq, least=1), "42")
        return (yield from self.ask(EraseMessage(number), progress=progress))
