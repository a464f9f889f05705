"""The process that holds one vLLM model. Requests join the running batch as they arrive."""

import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from threading import Thread
from typing import Any

from corpus.errors import EngineError
from corpus.generators.engines.chat_templates import check_kind, encode
from corpus.generators.engines.vllm_process import VllmUnusableError
from corpus.recipe import Model
from corpus.records import Reply, Request


def load(model: Model) -> Any:
    try:
        from vllm import LLM
        from vllm.platforms import current_platform

        if current_platform.is_unspecified():
            raise RuntimeError("it found no device that it was built for")
    except Exception as error:
        raise VllmUnusableError(f"vLLM is installed but cannot run here: {error}") from error
    options = {key: value for key, value in model.options.items() if key != "batch_size"}
    # "vllm" stops the model's own generation config from filling in settings that we do not record.
    defaults = {"revision": model.revision, "tokenizer_revision": model.revision, "generation_config": "vllm"}
    llm = LLM(model.model, **defaults | options)
    check_kind(model, llm.get_tokenizer())
    return llm


def serve(llm: Any, model: Model, inbox: SimpleQueue[list[Request]], pipe: Connection) -> None:
    engine = llm.llm_engine
    pipe.send(engine.vllm_config.scheduler_config.max_num_seqs)
    while True:
        replies: list[Reply] = []
        while not inbox.empty() or not (replies or engine.has_unfinished_requests()):
            replies += [reply for request in inbox.get() if (reply := _add(llm, model, request))]
        for output in engine.step() if engine.has_unfinished_requests() else ():
            (written,) = output.outputs
            counts = len(output.prompt_token_ids), len(written.token_ids)
            replies.append(Reply(output.request_id, written.text, written.finish_reason, *counts))
        if replies:
            pipe.send(replies)


def _add(llm: Any, model: Model, request: Request) -> Reply | None:
    """Queue a request, or refuse it: a prompt that is too long would abort the others with it."""
    from vllm.sampling_params import RequestOutputKind, SamplingParams

    tokens = encode(request, model, llm.get_tokenizer())
    room = llm.llm_engine.model_config.max_model_len - len(tokens)
    if room <= 0:
        return Reply(request.id, "", "prompt_too_long", len(tokens))
    settings = SamplingParams(
        **request.sampling,
        max_tokens=min(request.max_tokens, room),
        seed=request.seed,
        output_kind=RequestOutputKind.FINAL_ONLY,
    )
    llm.llm_engine.add_request(request.id, {"type": "token", "prompt_token_ids": tokens}, settings)
    return None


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
