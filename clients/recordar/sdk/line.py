"""One socket to one broker, which knows when that broker has gone."""

import os
import struct
import time

import zmq

from recordar.sdk.route import Route
from recordar.sdk.steps import Readable, Steps
from recordar_broker.protocol.errors import Forbidden, Leaving

_LOOK_SECONDS = 0.1
_EVENTS, _POLLIN, _NOBLOCK = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.NOBLOCK)
_WATCHED = zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED | zmq.EVENT_HANDSHAKE_FAILED_AUTH


class Line:
    """ZeroMQ hides a lost peer, and a request in flight with it. Its monitor does not."""

    def __init__(self, route: Route, *, subscribe: bool = False) -> None:
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
        self.route = route
        self._pid = os.getpid()
        self._socket = context.socket(zmq.SUB if subscribe else zmq.DEALER)
        self._monitor = context.socket(zmq.PAIR)
        for socket in (self._socket, self._monitor):
            socket.set(zmq.LINGER, 0)
        address = f"inproc://{os.urandom(8).hex()}"
        self._socket.monitor(address, _WATCHED)
        self._monitor.connect(address)
        if route.curve:
            self._socket.set(zmq.CURVE_SERVERKEY, route.curve.server.encode())
            self._socket.set(zmq.CURVE_PUBLICKEY, route.curve.public.encode())
            self._socket.set(zmq.CURVE_SECRETKEY, route.curve.secret.encode())
        if subscribe:
            self._socket.set(zmq.SUBSCRIBE, b"")
        self._socket.connect(route.broadcasts if subscribe else route.requests)

    @property
    def is_usable(self) -> bool:
        """A forked child must leave its parent's sockets alone."""
        return self._pid == os.getpid() and not int(self._monitor.get(_EVENTS)) & _POLLIN

    def send(self, data: bytes) -> None:
        try:
            self._socket.send(data, _NOBLOCK)
        except zmq.Again:
            raise Leaving("The broker has gone.") from None

    def receive(self, seconds: float) -> Steps[bytes | None]:
        """The next message, or None in time. Raises `Leaving` when none can come any more."""
        deadline = time.monotonic() + seconds
        while not (yield Readable(self._socket, min(seconds, _LOOK_SECONDS))):
            if not self.is_usable:
                raise self._trouble()
            if (seconds := deadline - time.monotonic()) <= 0:
                return None
        return self._socket.recv(_NOBLOCK)

    def close(self) -> None:
        if self._pid == os.getpid() and not self._socket.closed:
            self._socket.monitor(None, 0)
            self._socket.close()
            self._monitor.close()

    def __del__(self) -> None:
        if hasattr(self, "_monitor"):
            self.close()

    def _trouble(self) -> Exception:
        (event,) = struct.unpack_from("=H", self._monitor.recv_multipart()[0])
        if event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            return Forbidden("The broker does not accept this client's key.")
        return Leaving("The broker has gone.")
