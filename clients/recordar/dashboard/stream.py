"""Server-sent events: the feed's beats and, read from the log at the reader's pace, its events."""

from collections.abc import AsyncIterator
from contextlib import suppress

import anyio
import msgspec

from recordar.dashboard.feed import Feed
from recordar.dashboard.reads import described
from recordar.sdk.session import AsyncSession
from recordar_broker.protocol.errors import RecordarError

_REST_SECONDS = 0.1
_PAGE = 200


async def beats(feed: Feed) -> AsyncIterator[bytes]:
    beat = None
    while not feed.is_closed:
        beat = await feed.after(beat)
        yield _message("beat", beat)
        await anyio.sleep(_REST_SECONDS)


async def beats_and_events(feed: Feed, client: AsyncSession, after: int) -> AsyncIterator[bytes]:
    async for beat in beats(feed):
        with suppress(RecordarError):  # The next beat tells of it, and tries again.
            while feed.beat.broker == "up" and after != feed.beat.head:
                with feed.while_up():
                    page = await client.excerpt(since=after, limit=_PAGE)
                after = page.position
                for event in page.events:
                    yield b"id: %d\n" % event.seq + _message("event", described(event, facts=True))
                if len(page.events) < _PAGE:
                    break
        yield beat


def _message(name: str, value: object) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name.encode(), msgspec.json.encode(value))
