"""Which keys get in. The file is read each time, so a revocation holds from when it is written."""

import threading

from recordar_broker.protocol.errors import Unavailable
from recordar_broker.protocol.remote import Key, Keyring


class Allowlist:
    """For the life of one pair of sockets. Without a readable file, it allows nobody."""

    def __init__(self, store: str, secret: str) -> None:
        self._store = store
        self._secret = secret
        self._admitted: dict[str, Key] = {}
        self._lock = threading.Lock()

    def admit(self, public: str) -> bool:
        with self._lock:
            key = next((key for key in self._keys() or () if key.public == public), None)
            if key:
                self._admitted.setdefault(public, key)
            return key is not None

    def admitted(self, public: str) -> Key:
        return self._admitted[public]

    def holds(self) -> bool:
        """Whether everybody who was let in still may be."""
        with self._lock:
            keys = self._keys()
            return keys is not None and set(keys).issuperset(self._admitted.values())

    def _keys(self) -> tuple[Key, ...] | None:
        try:
            keyring = Keyring.read(self._store)
        except Unavailable:
            return None
        return keyring.keys if keyring and keyring.secret == self._secret else None
