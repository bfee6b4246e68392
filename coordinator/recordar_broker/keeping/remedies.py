"""The ways out of a damaged store, in words."""

import shlex
from pathlib import Path

from recordar_broker.keeping import shelf


def for_damage(store: Path) -> tuple[str, ...]:
    ways = ["`recordar salvage` keeps every event that the store or its backups still have."]
    if newest := next(iter(shelf.of_place(store)), None):
        ways.append(
            f"`recordar restore {shlex.quote(str(newest.path))}` goes back to the automatic "
            f"backup that ends at event {newest.manifest.head}."
        )
    return (*ways, "`recordar restore FILE` goes back to a backup of your own.")
