"""The fields of a request, as one service takes them."""

import re
from collections.abc import Collection
from typing import Any

from corpus.generators.engines.engine import without_system_role
from corpus.recipe import Model
from corpus.records import Request

CAP_FIELDS = ("max_tokens", "max_completion_tokens")
#: Stands for the system role among the fields that a service refuses.
SYSTEM_ROLE = "system"
#: The settings that change nothing, and so need not be sent.
_NEUTRAL = {
    "top_k": 0,
    "min_p": 0,
    "repetition_penalty": 1,
    "presence_penalty": 0,
    "frequency_penalty": 0,
    "top_p": 1,
}
#: Servers that fill omitted settings from the model's own files, by the owner that their list of models names.
_FILLING_SERVERS = ("vllm", "sglang", "llamacpp")
#: Ollama's name in that list, and the settings that it accepts and ignores.
_OLLAMA = "library"
_IGNORED_BY_OLLAMA = ("top_k", "min_p", "repetition_penalty")
#: How refusals name a field without spelling it.
_OTHER_WORDS = {
    "chat_template_kwargs": "chat_template",
    "reasoning_effort": "think|reasoning",
    "presence_penalty": "penalty is not",
    "frequency_penalty": "penalty is not",
    SYSTEM_ROLE: "developer instruction|roles must alternate",
}


class Dialect:
    """Makes the body of each request. It leaves out what is not needed, and what the service has refused."""

    def __init__(self, model: Model, owner: str | None, refused: Collection[str]) -> None:
        self._model = model
        self.owner = owner
        #: Fields, and sampling settings as `name=value`: a service may refuse one value and take another.
        self.refused = set(refused)

    def settings(self, request: Request, cap: int, also_refused: Collection[str]) -> dict[str, Any]:
        """Every field but the model and the prompt."""
        refused = {*self.refused, *also_refused, *self._model.options.get("omit", ())}
        settings = {
            name: value
            for name, value in self._wanted(request).items()
            if refused.isdisjoint((name, f"{name}={value}"))
        }
        stated = self._stated()
        cap_fields = [name for name in CAP_FIELDS if name not in refused]
        if cap_fields and stated.keys().isdisjoint(CAP_FIELDS):
            settings[cap_fields[0]] = cap
        if request.system and self._model.kind == "chat":
            settings[SYSTEM_ROLE] = SYSTEM_ROLE not in refused
        return settings | stated

    def body(self, request: Request, settings: dict[str, Any]) -> dict[str, Any]:
        body = {"model": self._model.model, **settings}
        if self._model.kind != "chat":
            return body | {"prompt": request.prompt}
        if body.pop(SYSTEM_ROLE, True):
            return body | {"messages": request.messages}
        return body | {"messages": without_system_role(request.messages)}

    def blame(self, request: Request, settings: dict[str, Any], refusal: str) -> str | None:
        """The field that a refusal names, as it would stand in `refused`. None of the user's own is blamed."""
        suspects = [name for name in settings if name not in self._stated() and settings[name] is not False]
        # Where a service takes only one of two, as with temperature and top_p, the temperature stays.
        for name in sorted(suspects, key=lambda name: name == "temperature"):
            spelling = name.replace("_", "[_ -]?")
            if re.search(rf"\b({spelling}\b|{_OTHER_WORDS.get(name, '$^')})", refusal, re.I):
                return f"{name}={settings[name]}" if name in request.sampling else name
        return None

    def ignored(self, request: Request) -> list[str]:
        """The request's settings that are not sent because the service would ignore them."""
        if self.owner != _OLLAMA:
            return []
        return [name for name in _IGNORED_BY_OLLAMA if request.sampling[name] != _NEUTRAL[name]]

    def _wanted(self, request: Request) -> dict[str, Any]:
        is_chat = self._model.kind == "chat"
        wanted: dict[str, Any] = dict(request.sampling)
        if self.owner in _FILLING_SERVERS:
            if is_chat:
                thinks = self._model.reasoning_effort not in (None, "none")
                wanted["chat_template_kwargs"] = {"enable_thinking": thinks}
        else:
            wanted = {name: value for name, value in wanted.items() if value != _NEUTRAL.get(name)}
        if self.owner == _OLLAMA:
            wanted = {name: value for name, value in wanted.items() if name not in _IGNORED_BY_OLLAMA}
            if is_chat:
                wanted["reasoning_effort"] = "none"
        return wanted | {"seed": request.seed}

    def _stated(self) -> dict[str, Any]:
        """The fields that the recipe itself gives."""
        stated = dict(self._model.options.get("extra_body", {}))
        if self._model.reasoning_effort:
            stated["reasoning_effort"] = self._model.reasoning_effort
        return stated


def cap_in(settings: dict[str, Any]) -> int | None:
    return next((int(settings[name]) for name in CAP_FIELDS if name in settings), None)
