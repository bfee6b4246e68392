"""toon-memory's tool names, arguments and resources, so that existing prompts keep working."""

from recordar.mcp.toon_memory import (  # noqa: F401  Each adds its tools.
    activity,
    context,
    editing,
    elsewhere,
    searching,
    upkeep,
)
from recordar.mcp.toon_memory.shared import TOOLSET

__all__ = ["TOOLSET"]
