"""The process that holds one vLLM model. Requests join the running batch as they arrive."""

import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from threading import Thread
from typing import Any

from corpus.errors import EngineError
from corpus.generators.engines.chat_templates import check_kind, count_reasoning, encode
from corpus.generators.engines.reasoning import MOST_ROOM, ReasoningRoom, Spending
from corpus.generators.engines.vllm_process import VllmUnusableError
from corpus.recipe import Model
from corpus.records import Reply, Request

_OUR_OPTIONS = ("batch_size", "max_reasoning_tokens")


def load(model: Model) -> Any:
    try:
        from vllm import LLM
        from vllm.platforms import current_platform

        if current_platform.is_unspecified():
            raise RuntimeError("it found no device that it was built for")
    except Exception as error:
        raise VllmUnusableError(f"vLLM is installed but cannot run here: {error}") from error
    options = {key: value for key, value in model.options.items() if key not in _OUR_OPTIONS}
    # "vllm" stops the model's own generation config from filling in settings that we do not record.
    defaults = {"revision": model.revision, "tokenizer_revision": model.revision, "generation_config": "vllm"}
    llm = LLM(model.model, **defaults | options)
    check_kind(model, llm.get_tokenizer())
    return llm


class RunningBatch:
    """The requests that vLLM is working on."""

    def __init__(self, llm: Any, model: Model) -> None:
        self._engine = llm.llm_engine
        self._tokenizer = llm.get_tokenizer()
        self._model = model
        self._room = ReasoningRoom(int(model.options.get("max_reasoning_tokens", MOST_ROOM)))
        #: Each request, and the room for reasoning that it was given.
        self.running: dict[str, tuple[Request, int]] = {}

    def add(self, request: Request) -> Reply | None:
        """Queue a request, or refuse it: a prompt that is too long would abort the others with it."""
        from vllm.sampling_params import RequestOutputKind, SamplingParams

        tokens = encode(request, self._model, self._tokenizer)
        free = self._engine.model_config.max_model_len - len(tokens)
        if free <= 0:
            return Reply(request.id, "", "prompt_too_long", len(tokens))
        settings = SamplingParams(
            **request.sampling,
            max_tokens=min(request.max_tokens + self._room.tokens, free),
            seed=request.seed,
            output_kind=RequestOutputKind.FINAL_ONLY,
        )
        self._engine.add_request(request.id, {"type": "token", "prompt_token_ids": tokens}, settings)
        self.running[request.id] = (request, self._room.tokens)
        return None

    def step(self) -> list[Reply]:
        """Run one step, and return the replies that it finished."""
        return [reply for output in self._engine.step() if (reply := self._finish(output))]

    def _finish(self, output: Any) -> Reply | None:
        request, room = self.running.pop(output.request_id)
        (written,) = output.outputs
        if written.finish_reason in ("abort", "error"):
            raise EngineError(
                f'vLLM failed at a request of model "{self._model.name}". See its log, in logs/.'
            )
        prompt = output.prompt_token_ids
        tokens = written.token_ids
        reasoning = count_reasoning(prompt, tokens, self._tokenizer)
        if self._room.learn(Spending(room, reasoning, len(tokens) >= request.max_tokens + room)):
            return self.add(request)
        text = written.text
        if reasoning:
            text = self._tokenizer.decode(list(tokens[reasoning:]), skip_special_tokens=True).lstrip()
        return Reply(
            request.id, text, written.finish_reason, len(prompt), len(tokens), reasoning_tokens=reasoning
        )


def serve(llm: Any, model: Model, inbox: SimpleQueue[list[Request]], pipe: Connection) -> None:
    batch = RunningBatch(llm, model)
    pipe.send(llm.llm_engine.vllm_config.scheduler_config.max_num_seqs)
    while True:
        replies: list[Reply] = []
        while not inbox.empty() or not (replies or batch.running):
            replies += [reply for request in inbox.get() if (reply := batch.add(request))]
        if batch.running:
            replies += batch.step()
        if replies:
            pipe.send(replies)


def listen(pipe: Connection, inbox: SimpleQueue[list[Request]]) -> None:
    with suppress(EOFError, OSError):
        while True:
            inbox.put(pipe.recv())


def main() -> None:
    # Once the build has gone, vLLM's own child processes must not keep the GPU. A thread could not see to that,
    # since Ray kills this process along with the actor that started it.
    subprocess.Popen([sys.executable, "-I", "-S", "-c", "import os; os.read(0, 1); os.killpg(0, 9)"])
    pipe = Connection(int(sys.argv[1]))
    model = pipe.recv()
    inbox: SimpleQueue[list[Request]] = SimpleQueue()
    Thread(target=listen, args=[pipe, inbox], daemon=True).start()
    try:
        serve(load(model), model, inbox, pipe)
    except EngineError as error:
        pipe.send(error)


if __name__ == "__main__":
    main()
