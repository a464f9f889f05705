"""What the two local engines share: finding the exact weights, and turning a request into tokens."""

from pathlib import Path
from typing import Any

from corpus.errors import EngineError
from corpus.recipe import Model
from corpus.records import Request, digest


def resolve(model: Model) -> tuple[str | None, str]:
    """The revision to load, and the one to record: the hub's commit, or a hash of a folder's files."""
    folder = Path(model.model)
    if folder.is_dir():
        files = sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in folder.iterdir())
        return None, f"local-{digest(files)}"
    from huggingface_hub import hf_hub_download

    try:
        commit = Path(hf_hub_download(model.model, "config.json", revision=model.revision)).parent.name
    except Exception as error:  # the hub client raises its HTTP library's errors as well as its own
        raise EngineError(
            f'Cannot fetch "{model.model}" for model "{model.name}". Check its spelling and revision, and set '
            f"HF_TOKEN if it is gated. The hub's client says: {str(error).strip().splitlines()[0]}"
        ) from error
    return commit, commit


def check_kind(model: Model, tokenizer: Any) -> None:
    if model.kind == "chat" and not tokenizer.chat_template:
        raise EngineError(
            f'"{model.model}" has no chat template. Set kind = "base" or "seq2seq" in model "{model.name}".'
        )


def encode(request: Request, model: Model, tokenizer: Any) -> list[int]:
    if model.kind != "chat":
        return list(tokenizer.encode(request.prompt))
    text = tokenizer.apply_chat_template(
        request.messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
    )
    return list(tokenizer.encode(text, add_special_tokens=False))
