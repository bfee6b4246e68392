"""The TCP door. ZeroMQ cannot hang up on one peer, so a revocation replaces the whole door."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import anyio
import zmq

from recordar_broker.protocol.errors import Unavailable
from recordar_broker.protocol.remote import Address, Keyring
from recordar_broker.remote.allowlist import Allowlist
from recordar_broker.remote.reception import RemoteReception
from recordar_broker.server.broker import Broker
from recordar_broker.server.curve import guard
from recordar_broker.server.sockets import Door, unbound_door

_LOOK_SECONDS = 0.1
_DEAD_PEERS = {
    zmq.TCP_KEEPALIVE: 1,
    zmq.TCP_KEEPALIVE_IDLE: 30,
    zmq.TCP_KEEPALIVE_INTVL: 10,
    zmq.TCP_MAXRT: 60_000,
}
"""A peer behind a cut link never says goodbye."""


async def listen(broker: Broker, address: Address) -> None:
    store = str(broker.store.path)
    while True:
        secret = (await _keyring(broker)).secret
        allowlist = Allowlist(store, secret)
        reception = partial(RemoteReception, allowlist=allowlist, leases=broker.leases)
        with _door(address, secret, allowlist) as door:
            broker.logger.info("listening", address=str(address))
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(broker.serve, door, broker.reception(door, reception))
                while allowlist.holds():
                    await anyio.sleep(_LOOK_SECONDS)
                tasks.cancel_scope.cancel()
        broker.logger.info("keys changed, remote clients must connect anew")


async def _keyring(broker: Broker) -> Keyring:
    """The door stays shut while there is none."""
    told = ""
    while True:
        try:
            if keyring := Keyring.read(str(broker.store.path)):
                return keyring
            cause = "There are no keys. Run `recordar keys issue`."
        except Unavailable as error:
            cause = str(error)
        if cause != told:
            broker.logger.warning("not listening", cause=(told := cause))
        await anyio.sleep(_LOOK_SECONDS)


@contextmanager
def _door(address: Address, secret: str, allowlist: Allowlist) -> Iterator[Door]:
    with unbound_door() as door:
        guard([each.raw for each in door.sockets], secret, allowlist.admit)
        try:
            for each, endpoint in zip(door.sockets, _resolved(address).endpoints, strict=True):
                each.may_send = allowlist.holds
                for option, value in {**_DEAD_PEERS, zmq.IPV6: "[" in endpoint}.items():
                    each.raw.set(option, value)
                each.raw.bind(endpoint)
        except (OSError, zmq.ZMQError) as error:
            raise Unavailable(
                f"Cannot listen on {address} and port {address.port + 1}: {error.strerror}. "
                "Give --listen an address of this machine, with two free ports."
            ) from error
        yield door


def _resolved(address: Address) -> Address:
    """ZeroMQ binds to numbers only."""
    host = address.host if "[" in address.host else socket.gethostbyname(address.host)
    return Address(host, address.port)
