"""What no broker can beat: a bare pyzmq echo, with or without a durable LMDB commit."""

from contextlib import contextmanager

import zmq

from tests.support import python

PAYLOAD = bytes(400)

_SERVER = """
import itertools, sys, lmdb, zmq
socket = zmq.Context().socket(zmq.ROUTER)
socket.bind(sys.argv[1])
log = lmdb.open(sys.argv[2], map_size=1 << 30) if sys.argv[2] else None
print(flush=True)
for seq in itertools.count():
    frames = socket.recv_multipart()
    if log:
        with log.begin(write=True) as transaction:
            transaction.put(seq.to_bytes(8, "big"), frames[1], append=True)
    socket.send_multipart(frames)
"""


@contextmanager
def echo_server(folder, *, durable):
    address = f"ipc://{folder}/{'floor' if durable else 'echo'}.sock"
    with python(_SERVER, address, folder / "floor" if durable else "") as server:
        server.stdout.readline()
        try:
            yield address
        finally:
            server.kill()


@contextmanager
def echo_client(address):
    """Gives a function that makes one round trip."""
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.connect(address)
        yield lambda _: (socket.send(PAYLOAD), socket.recv())
