"""Prices, rate limits and the budget, for an engine that knows nothing of them."""

import time
from dataclasses import replace

from corpus.generators.engines.budget import Budget
from corpus.generators.engines.engine import Engine
from corpus.generators.engines.pacing import Pacer
from corpus.generators.engines.prices import most_prompt_tokens, price_of
from corpus.generators.engines.soundness import sound
from corpus.records import Reply, Request


class MeteredEngine(Engine):
    """Passes requests on as the limits allow, and prices the replies."""

    def __init__(self, engine: Engine, budget: Budget) -> None:
        super().__init__(engine.model)
        self.name = engine.name
        self.capacity = engine.capacity
        self.revision = engine.revision
        self._engine = engine
        self._budget = budget
        self._price = price_of(engine.model)
        self._pacer = Pacer(engine.model)
        #: The dollars that are held for each request under way.
        self._held: dict[str, float] = {}
        #: Held on top for each request, once a reply has cost more than was held for it.
        self._excess = 0.0
        #: An engine without a price may still report dollars, which only its first reply can show.
        self._knows_cost = self._price is not None or budget.limit is None

    def collect(self) -> list[Reply]:
        if not self._held:
            time.sleep(self._pacer.wait())
        self._pass_on()
        if not self._held:
            raise self._budget.exhausted(self.model.name, self._bound(self._waiting[0]))
        return [self._priced(sound(reply)) for reply in self._engine.collect()]

    def _pass_on(self) -> None:
        batch = []
        for request in self._waiting:
            bound = self._bound(request)
            if self._pacer.wait() or not self._budget.fits(bound) or (self._held and not self._knows_cost):
                break
            self._pacer.count(request, request.max_tokens)
            self._budget.hold(bound)
            self._held[request.id] = bound
            batch.append(request)
        del self._waiting[: len(batch)]
        if batch:
            self._engine.submit(batch)

    def _bound(self, request: Request) -> float:
        if self._price is None:
            return self._excess
        return self._price.of(most_prompt_tokens(request), request.max_tokens) + self._excess

    def _priced(self, reply: Reply) -> Reply:
        self._knows_cost = True
        held = self._held.pop(reply.request_id, 0)
        if reply.dollars is None and self._price:
            dollars = self._price.of(reply.prompt_tokens, reply.completion_tokens)
            is_uncounted = reply.text and not reply.completion_tokens
            reply = replace(reply, dollars=held if is_uncounted else dollars)
        self._budget.release(held)
        if reply.dollars and reply.dollars > held:
            self._excess = max(self._excess, reply.dollars)
        self._budget.pay(reply.dollars or 0)
        return reply

    def close(self) -> None:
        self._engine.close()
