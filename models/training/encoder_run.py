"""Training an encoder, from a release's rows to a sealed folder."""

from itertools import chain, islice
from pathlib import Path
from typing import Any, Final

import numpy as np
import torch

from corpus import thai
from corpus.errors import CheckError
from corpus.files import new_folder
from corpus.models.detectors.detector import class_names
from corpus.models.detectors.manifest import Inputs, Manifest, read_manifest, seal
from corpus.models.detectors.windows import Windower
from corpus.models.exports.vocabulary import LARGE_VOCABULARY, USED_TOKENS
from corpus.models.training.config import Config
from corpus.models.training.examples import Rows, best_result
from corpus.models.training.loop import Checkpoint, Loop, State, batches, start_accelerator
from corpus.models.training.network_setup import build_network, choose_weights
from corpus.models.training.sentence_task import SentenceTask
from corpus.models.training.teacher import PART_TEXTS, open_teacher
from corpus.models.training.text_task import TextTask
from corpus.models.training.trainer import TrainingRun
from corpus.pretrained import locate
from corpus.progress import Progress
from corpus.records import digest
from corpus.releases import Release

#: Below this AUROC on dev, a warm start has its labels the wrong way round.
INVERTED: Final = 0.3
VOCABULARY_SAMPLE: Final = 10_000


def train_encoder(run: TrainingRun) -> Manifest:
    release, train, dev, config, out, record, progress, _ = run
    accelerator = start_accelerator()
    source = locate(config.base, config.revision)
    tokenizer = source.tokenizer()
    inputs = Inputs(head=config.head, max_tokens=config.max_tokens, pad_id=tokenizer.pad_token_id or 0)
    windower = Windower.of(tokenizer.backend_tokenizer.to_str(), inputs)
    torch.manual_seed(config.seed)
    network, warm = build_network(source, config, inputs)
    fold = choose_weights(network, config)
    by_sentence = config.head == "sentence"
    task = (
        SentenceTask(release, train, dev, windower, config)
        if by_sentence
        else TextTask(train, dev, windower, config)
    )
    teacher = _consult_teacher(task, config, accelerator, progress) if isinstance(task, TextTask) else None
    loop = Loop(network, task, config, accelerator)
    checkpoint = Checkpoint.beside(out, _run_name(release, config, source.revision, teacher))
    if warm and not checkpoint.path.exists():
        _check_direction(loop, config)
    record = record | {"base_revision": source.revision, "teacher_hash": teacher}
    record |= _summary(loop, loop.run(checkpoint, progress))
    if accelerator.is_main_process:
        fold()
        manifest = Manifest(kind="encoder", labels=class_names(config.labels), inputs=inputs, training=record)
        with new_folder(out) as folder:
            network.save(folder)
            tokenizer.save_pretrained(folder)
            _save_used_tokens(folder, train, windower, config.seed)
            seal(folder, manifest, run.fingerprints())
        checkpoint.path.unlink(missing_ok=True)
    accelerator.wait_for_everyone()
    return read_manifest(out)


def _run_name(release: Release, config: Config, revision: str, teacher: str | None) -> str:
    # These two may change on resuming, as when the first try ran out of memory.
    settings = config.model_dump(exclude={"checkpoint_steps", "micro_batch"})
    return digest(release.sha256, settings, revision, teacher, thai.TEXT_RULES)


def _summary(loop: Loop, state: State) -> dict[str, Any]:
    return {
        "trainable_parameters": sum(p.numel() for p in loop.network.parameters() if p.requires_grad),
        "device": f"{loop.accelerator.num_processes} x {loop.accelerator.device.type}",
        "precision": "bf16" if loop.bf16 else "fp32",
        "steps": state.step,
        "examples": state.examples,
        "seconds": round(state.seconds, 2),
        "dev": best_result(state.history),
        "history": state.history,
    }


def _consult_teacher(task: TextTask, config: Config, accelerator: Any, progress: Progress) -> str | None:
    """Fill the cache with every window that the run will read, and return the teacher's hash."""
    if config.teacher is None:
        return None
    task.teacher = open_teacher(config, class_names(config.labels))
    every = chain.from_iterable(batches(task, config))
    draws = list(islice(every, accelerator.process_index, None, accelerator.num_processes))
    progress.stage("Asking the teacher", len(draws))
    for start in range(0, len(draws), PART_TEXTS):
        task.teacher.learn(task.windows(draws[start : start + PART_TEXTS])[1])
        progress.update(min(start + PART_TEXTS, len(draws)))
    accelerator.wait_for_everyone()
    task.teacher.dismiss()
    return task.teacher.model_hash


def _check_direction(loop: Loop, config: Config) -> None:
    auroc = loop.judge()["auroc"]
    if auroc < INVERTED and config.ai_label is None:
        raise CheckError(
            f"{config.base} scores humans above AI on dev (AUROC {auroc:.2f}), so its label names may be "
            "swapped. Pass the label that really means AI as --ai-label."
        )


def _save_used_tokens(folder: Path, train: Rows, windower: Windower, seed: int) -> None:
    """Note which tokens the training texts use, so that pruning a large vocabulary keeps them."""
    used = np.zeros(windower.tokenizer.get_vocab_size(), bool)
    if len(used) >= LARGE_VOCABULARY:
        for encoding in windower.tokenizer.encode_batch_fast(
            train.texts(train.balanced_sample(VOCABULARY_SAMPLE, seed))
        ):
            used[encoding.ids] = True
        np.save(folder / USED_TOKENS, used)
