"""CURVE with an allow-list. ZeroMQ's own default is to let in any key."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

import zmq
from zmq.utils import z85


def guard(sockets: Iterable[zmq.Socket[bytes]], secret: str, admit: Callable[[str], bool]) -> None:
    """Before they are bound. `admit` gets a public key, in a thread that ends with the context."""
    for socket in sockets:
        socket.set(zmq.CURVE_SERVER, 1)
        socket.set(zmq.CURVE_SECRETKEY, secret.encode())
        socket.set(zmq.ZAP_DOMAIN, b"recordar")
        socket.set(zmq.ZAP_ENFORCE_DOMAIN, 1)  # With no authenticator, nobody gets in.
    handshakes = socket.context.socket(zmq.REP)
    handshakes.set(zmq.LINGER, 0)
    handshakes.bind("inproc://zeromq.zap.01")
    threading.Thread(target=_authenticate, args=(handshakes, admit), daemon=True).start()


def key_of(frame: zmq.Frame) -> str:
    """The public key of the client that sent this."""
    return str(frame.get("User-Id"))


def _authenticate(handshakes: zmq.Socket[bytes], admit: Callable[[str], bool]) -> None:
    """ZAP (ZeroMQ's RFC 27). pyzmq's authenticator needs tornado on Windows."""
    with handshakes, suppress(zmq.ContextTerminated):
        while True:
            version, request, *_, mechanism, credential = handshakes.recv_multipart()
            key = z85.encode(credential) if mechanism == b"CURVE" else b""
            status = b"200" if key and admit(key.decode()) else b"400"
            handshakes.send_multipart([version, request, status, b"", key, b""])
