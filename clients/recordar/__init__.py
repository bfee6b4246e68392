"""Recordar: one shared memory and one live view for coding agents.

    with connect(".", agent="planner") as session:
        session.remember("use-postgres", "Postgres, for ACID and JSON", category="decision")

Names load on first use, so that a hook does not pay for the ones it leaves alone.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from recordar.sdk.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        from importlib.util import find_spec

        if name != "__all__" and (name.startswith("_") or find_spec(f"{__name__}.{name}")):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("recordar.sdk.public"), name)
