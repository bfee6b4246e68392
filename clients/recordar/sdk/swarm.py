"""Working beside other sessions: touches, claims, messages and notices."""

import time
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from recordar.observer.launch import ensure_observer, is_starting
from recordar.sdk import inputs
from recordar.sdk.client import Client
from recordar.sdk.link import new_request_id
from recordar.sdk.paths import locate, pattern
from recordar.sdk.project import worktree_id
from recordar.sdk.steps import Pause, Slow, Steps, operation
from recordar.sdk.streams import Held, Items, Stream, at_once
from recordar_broker.protocol.base import Done
from recordar_broker.protocol.claims import (
    DEFAULT_TTL_SECONDS,
    Acquire,
    BreakClaim,
    ClaimList,
    Claims,
    Grant,
    Release,
    Released,
    Rivalry,
    Rivals,
)
from recordar_broker.protocol.errors import ClaimRefused, RecordarError, Refused
from recordar_broker.protocol.messages import AwaitNotices, Send, Sent
from recordar_broker.protocol.presence import Conflict, File, Sessions, Swarm, Touch
from recordar_broker.protocol.wire import Notice

if TYPE_CHECKING:
    from recordar.sdk.comparison import Comparison

_LONGEST_POLL_SECONDS = 60
_FIRST_LOOK_SECONDS = 5


class SwarmOperations(Client):
    _unanswered_poll: bytes | None = None

    @cached_property
    def _open_blocks(self) -> list[int | None]:
        """The token of each `claim` block that has not ended."""
        return []

    @operation
    def touch(self, *paths: inputs.Paths) -> Steps[tuple[Conflict, ...]]:
        """Declare that this session changes the files. Returns the conflicts on them."""
        files = inputs.required("paths", self._files(paths), "src/db/schema.py")
        return (yield from self.ask(Touch(files))).conflicts

    @operation
    def sessions(
        self, *, conflicts_only: inputs.Flag = False, as_of: inputs.When = None
    ) -> Steps[Swarm]:
        only = bool(inputs.flag("conflictsOnly", conflicts_only))
        return (yield from self._swarm(Sessions(only, as_of=inputs.moment("as_of", as_of))))

    @operation
    def conflicts(self, *, as_of: inputs.When = None) -> Steps[tuple[Conflict, ...]]:
        """The gravest first."""
        query = Sessions(True, as_of=inputs.moment("as_of", as_of))
        return (yield from self._swarm(query)).conflicts

    @operation
    def rivals(self, *paths: inputs.Paths) -> Steps[tuple[Rivalry, ...]]:
        """Who else has changed or claimed these files. Asking is no touch."""
        return (yield from self.ask(Rivals(self._files(paths))))

    @operation
    def side_by_side(self, path: str) -> Steps[tuple["Comparison", ...]]:
        """For each pair that collides on a file, the lines as they now are in both worktrees.

        The path is a conflict's, or else is taken as for `touch`.
        """
        from recordar.sdk.comparison import compare

        conflicts = {each.path: each for each in (yield from self.ask(Sessions(True))).conflicts}
        conflict = conflicts.get(path) or conflicts.get(locate(self.project, path, "path").path)
        if conflict is None:
            return ()
        found: tuple[Comparison, ...] = yield Slow(lambda: compare(self.project, conflict))
        return found

    def claim(
        self,
        *paths: inputs.Paths,
        reason: str | None = None,
        ttl: inputs.Duration = None,
        wait: inputs.Duration = None,
    ) -> Held[Grant]:
        """Hold a claim for a `with` block. Raises `ClaimRefused` if it cannot be had in time.

        A session's blocks on the same paths share one claim, which the last to end releases.
        """

        def take() -> Steps[Grant]:
            acquire = SwarmOperations.acquire.steps
            grant = yield from acquire(self, *paths, reason=reason, ttl=ttl, wait=wait)
            if not grant.granted:
                raise ClaimRefused(grant.refusal())
            self._open_blocks.append(grant.token)
            return grant

        def give_back(grant: Grant) -> Steps[None]:
            self._open_blocks.remove(grant.token)
            if grant.token not in self._open_blocks:
                yield from self.ask(Release(token=grant.token))

        return Held(take(), give_back)

    @operation
    def acquire(
        self,
        *paths: inputs.Paths,
        reason: str | None = None,
        ttl: inputs.Duration = None,
        wait: inputs.Duration = None,
    ) -> Steps[Grant]:
        """Claim all of the paths or globs, or none, queueing for up to `wait` seconds.

        The claim lasts until `release`, its `ttl` (an hour) or this session's end. Asking again
        for the same paths renews it.
        """
        patterns = tuple(pattern(self.project, path) for path in _written(paths))
        lasts = inputs.seconds("ttl", ttl)
        command = Acquire(
            inputs.required("paths", patterns, "src/db/**"),
            inputs.text("reason", reason) or "",
            DEFAULT_TTL_SECONDS if lasts is None else lasts,
            inputs.seconds("wait", wait) or 0.0,
        )
        try:
            return (yield from self.ask(command))
        except (Exception, GeneratorExit):
            raise
        except BaseException:  # Cancelled: leave the queue, or the grant would come to nobody.
            with suppress(RecordarError, TimeoutError):
                yield from self.ask(Release(command.paths, waiting_only=True), autostart=False)
            raise

    @operation
    def release(self, *paths: inputs.Paths) -> Steps[Released]:
        """Give up this session's claims on the paths, or all of them."""
        return (yield from self.ask(Release(tuple(file.path for file in self._files(paths)))))

    @operation
    def claims(
        self, *, with_files: inputs.Flag = False, as_of: inputs.When = None
    ) -> Steps[ClaimList]:
        is_wanted = bool(inputs.flag("with_files", with_files))
        return (yield from self.ask(Claims(is_wanted, as_of=inputs.moment("as_of", as_of))))

    @operation
    def break_claim(self, token: inputs.Number) -> Steps[Done]:
        """End any session's claim. Its holder is told."""
        number = inputs.required("token", inputs.integer("token", token), "42")
        return (yield from self.ask(BreakClaim(number)))

    @operation
    def send(self, text: str, *, to: str | None = None) -> Steps[Sent]:
        """Message a session id, an agent's name or a branch; by default everyone else."""
        said = inputs.required("text", inputs.text("text", text), '"The schema is ready"')
        name = inputs.name("to", to)
        is_everyone = name is None or name.lower() in ("all", "everyone", "*")
        return (yield from self.ask(Send(said, None if is_everyone else name)))

    def notices(self, timeout: inputs.Duration = 0) -> Stream[Notice]:
        """This session's notices as they arise, each once, for `timeout` seconds or forever."""
        if not self.id:
            raise Refused("Only a session has notices. Connect as an agent.")
        seconds = inputs.seconds("timeout", timeout)
        items = self._notices(float("inf") if seconds is None else seconds)
        return Stream(at_once(items), is_async=self.is_async)

    def _swarm(self, query: Sessions) -> Steps[Swarm]:
        """A visitor may come when nobody has been observing. It waits for one look."""
        swarm = yield from self.ask(query)
        if self.id or query.as_of is not None:
            return swarm
        is_here = any(row.worktree == worktree_id(row.root) for row in swarm.sessions)
        if not (is_here and ensure_observer(self.project)):
            return swarm
        deadline = time.monotonic() + _FIRST_LOOK_SECONDS
        while is_starting(self.project) and time.monotonic() < deadline:
            yield Pause(0.02)
        return (yield from self.ask(query))

    def _notices(self, seconds: float) -> Items[Notice]:
        """A poll that was interrupted is repeated under its id, to get what it was handed."""
        deadline, has_more = time.monotonic() + seconds, True
        while True:
            while self._collected:
                yield self._collected.pop(0)
            left = max(deadline - time.monotonic(), 0)
            if not left and not has_more:
                return
            is_repeat = self._unanswered_poll is not None
            poll = self._unanswered_poll = self._unanswered_poll or new_request_id()
            ask = AwaitNotices(0 if is_repeat else min(left, _LONGEST_POLL_SECONDS))
            yield from self.ask(ask, notices=True, request_id=poll)
            self._unanswered_poll = None
            has_more = is_repeat or any(notice.kind == "more" for notice in self._collected)

    def _files(self, groups: tuple[inputs.Paths, ...]) -> tuple[File, ...]:
        return tuple(locate(self.project, path) for path in _written(groups))


def _written(groups: tuple[inputs.Paths, ...]) -> list[str]:
    return [path for group in groups for path in inputs.paths("paths", group)]
