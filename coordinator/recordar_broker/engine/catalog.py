"""Every module that registers a decision or an answer. Importing this one completes both tables."""

import recordar_broker.claims.queries
import recordar_broker.core.domain
import recordar_broker.memory.erasing
import recordar_broker.memory.history
import recordar_broker.memory.queries
import recordar_broker.memory.reverting
import recordar_broker.memory.searching
import recordar_broker.moving.rules
import recordar_broker.overview.browse
import recordar_broker.overview.neighbourhood
import recordar_broker.overview.timeline
import recordar_broker.presence.queries
import recordar_broker.recall.queries  # noqa: F401
from recordar_broker.core.rules import ANSWERS

__all__ = ["ANSWERS"]
