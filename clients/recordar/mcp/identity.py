"""Which session a call belongs to."""

from collections.abc import Mapping
from typing import Any

from recordar.sdk.client import session_id
from recordar.sdk.link import Link
from recordar.sdk.session import AsyncSession
from recordar_broker.protocol import limits
from recordar_broker.protocol.machine import own_process


class Sessions:
    """The sessions that one server carries. Nothing is looked up or started before a call."""

    def __init__(self, project: str | None, store: str | None) -> None:
        self._place = project, store
        self._link: Link | None = None
        self._by_conversation: dict[str | None, AsyncSession] = {}

    def of(self, client: str, meta: Mapping[str, Any], arguments: dict[str, Any]) -> AsyncSession:
        """The host's conversation if the call names one, else this process.

        An argument that only says who is calling is to be taken out of `arguments`.
        """
        thread = meta.get("threadId")
        conversation = thread if isinstance(thread, str) and thread else None
        if conversation not in self._by_conversation:
            self._link = self._link or Link(*self._place)
            self._by_conversation[conversation] = AsyncSession(
                self._link,
                client.strip()[: limits.NAME_CHARACTERS] or "mcp",
                session_id(conversation),
                process=own_process(),
                collect_notices=True,
            )
        return self._by_conversation[conversation]

    async def close(self) -> None:
        for session in self._by_conversation.values():
            await session.close()
