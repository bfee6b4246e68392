"""Finding entries."""

from datetime import time

from msgspec.structs import replace

from recordar.sdk import inputs
from recordar.sdk.memory import MemoryOperations, mark_stale
from recordar.sdk.steps import Steps, operation
from recordar_broker.protocol.memory import Category
from recordar_broker.protocol.recall import Briefing, Recall, Recalled, SmartRecall


class RecallOperations(MemoryOperations):
    @operation
    def recall(
        self,
        query: str | None = None,
        *,
        keys: inputs.Names = None,
        category: str | None = None,
        tags: inputs.Names = None,
        file: str | None = None,
        from_date: inputs.When = None,
        to_date: inputs.When = None,
        as_of: inputs.When = None,
        limit: inputs.Number = None,
        budget_tokens: inputs.Number = None,
        explain: inputs.Flag = False,
    ) -> Steps[Recalled]:
        """The active entries that match a query and pass the filters, best first."""
        ask = Recall(
            query=inputs.text("query", query) or "",
            keys=inputs.names("keys", keys),
            category=inputs.choice("category", category, Category),
            tags=inputs.names("tags", tags),
            file=self._path("file", file),
            from_date=inputs.instant("from_date", from_date),
            to_date=inputs.instant("to_date", to_date, time.max),
            as_of=inputs.moment("as_of", as_of),
            limit=inputs.integer("limit", limit, least=1),
            budget_tokens=inputs.integer("budget_tokens", budget_tokens) or None,
            explain=bool(inputs.flag("explain", explain)),
        )
        found = yield from self.ask(ask)
        if ask.as_of is not None:
            return found
        return replace(found, entries=mark_stale(self.project, found))

    @operation
    def smart_recall(
        self,
        intent: str | None = None,
        *,
        category: str | None = None,
        limit: inputs.Number = None,
        budget_tokens: inputs.Number = None,
        explain: inputs.Flag = False,
    ) -> Steps[Briefing]:
        """Everything that a session needs to start work."""
        briefing = yield from self.ask(
            SmartRecall(
                intent=inputs.text("intent", intent) or "",
                category=inputs.choice("category", category, Category),
                limit=inputs.integer("limit", limit, least=1),
                budget_tokens=inputs.integer("budget_tokens", budget_tokens) or None,
                explain=bool(inputs.flag("explain", explain)),
            )
        )
        return replace(briefing, entries=mark_stale(self.project, briefing))
