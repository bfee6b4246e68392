"""Writing a file that only its owner may read."""

import os


def write_privately(path: str, data: bytes) -> None:
    """A reader sees all of it or none."""
    aside = f"{path}.{os.urandom(4).hex()}"
    with open(aside, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    os.replace(aside, path)
