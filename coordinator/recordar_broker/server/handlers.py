"""How a module of the shell says which requests it serves. These may do I/O; answers may not."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

from recordar_broker.engine.job import Job
from recordar_broker.protocol.base import Ask

if TYPE_CHECKING:
    from recordar_broker.server.broker import Broker

F = TypeVar("F", bound=Callable[..., Awaitable[Any]])

HANDLERS: dict[type[Ask[Any]], Callable[["Broker", Any, Job], Awaitable[Any]]] = {}


def serves(ask: type[Ask[Any]]) -> Callable[[F], F]:
    """`async (broker, ask, job) -> reply`. For a command, it runs once that is committed."""

    def register(handle: F) -> F:
        HANDLERS[ask] = handle
        return handle

    return register
