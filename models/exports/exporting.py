"""`corpus export`: the graph, the tokenizer and the input rules in one folder, checked before it appears."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any, Final

import numpy as np
import torch

from corpus import thai
from corpus.columns import Integers
from corpus.errors import CheckError, InputError, require
from corpus.files import check_new_folder, new_folder
from corpus.models.default_policy import calibration_texts, write_default_policy
from corpus.models.detectors.kinds import KINDS, function_at
from corpus.models.detectors.manifest import TOKENIZER, Manifest, read_fingerprints, read_manifest, seal
from corpus.models.detectors.network import Network, open_network
from corpus.models.detectors.onnx_runtime import DYNAMIC, GRAPH, Graph
from corpus.models.detectors.windows import Window, Windower, feed
from corpus.models.exports import vocabulary
from corpus.progress import SILENT, Progress
from corpus.releases import Release, open_release

SIZE_LIMIT: Final = 160.0
#: How far a logit may lie from torch's, as a share of the largest logit or of 1.
TOLERANCES: Final = {"fp32": 0.001, "int8": 0.05, DYNAMIC: 0.5}
#: What a token adds to tokenizer.json, at most, and what the graph holds besides its matrices.
_TOKEN_BYTES = 60
_GRAPH_BYTES = 2e6
PROTOBUF_LIMIT: Final = 2**31


def export(
    model: str | Path,
    out: str | Path,
    precision: str = "int8",
    max_megabytes: float | None = None,
    release: str | Path | Release | None = None,
    progress: Progress = SILENT,
) -> Manifest:
    """Export a trained probe or encoder. INT8 must fit 160 MB unless `max_megabytes` says otherwise.

    With a `release`, the export is calibrated on its own scores for that release's calibration split.
    """
    for module in ("onnx", "onnxscript", "onnxruntime"):
        require(module, "train", "Exporting")
    if precision not in TOLERANCES:
        raise InputError(f'There is no precision "{precision}". Use one of: {", ".join(TOLERANCES)}.')
    check_new_folder(Path(out))
    source = read_manifest(Path(model))
    exporter = KINDS[source.kind].exporter
    if exporter is None:
        raise InputError(
            f"{model} is of the kind {source.kind}. Name a probe or an encoder that `corpus train` wrote."
        )
    if max_megabytes is None and precision != "fp32":
        max_megabytes = SIZE_LIMIT
    calibrated_on = None if release is None else open_release(release)
    progress.stage("Exporting")
    manifest: Manifest = function_at(exporter)(Path(model), source, Path(out), precision, max_megabytes)
    if calibrated_on is not None:
        write_default_policy(Path(out), calibrated_on, *calibration_texts(calibrated_on), progress=progress)
    return manifest


def export_encoder(
    model: Path, source: Manifest, out: Path, precision: str, megabytes: float | None
) -> Manifest:
    from corpus.models.exports.graphs import probe_windows

    if sum((model / name).stat().st_size for name in source.files) >= PROTOBUF_LIMIT:
        raise InputError(
            f"{model} is over the 2 GB of an ONNX file. Distil it with --teacher, and export that."
        )
    network = open_network(model, source, attn_implementation="eager")
    tokenizer, kept = _fitted_tokenizer(model, network, precision, megabytes)
    windower = Windower.of(tokenizer, network.inputs)
    windows = probe_windows(windower)
    expected = network.infer([w if kept is None else replace(w, ids=kept[w.ids]) for w in windows])
    if kept is not None:
        keep_embeddings(network.encoder, kept)
    with new_folder(out) as folder:
        (folder / TOKENIZER).write_text(tokenizer, encoding="utf-8")
        matrices = _write_graph(network, windower, precision, folder / GRAPH)
        record = {
            "source_hash": source.model_hash,
            "bytes": checked_size(folder, megabytes),
            "parity": _checked_parity(
                Graph(folder / GRAPH, network.inputs, precision), windows, expected, precision
            ),
            "int8_matrices": matrices,
            "vocabulary": windower.tokenizer.get_vocab_size(),
            "pruned": kept is not None,
        }
        changes = {"kind": "onnx", "precision": precision, "text_rules": thai.TEXT_RULES, "export": record}
        return seal(folder, source.model_copy(update=changes), read_fingerprints(model))


def _fitted_tokenizer(
    model: Path, network: Network, precision: str, megabytes: float | None
) -> tuple[str, Integers | None]:
    """The tokenizer; and if a multilingual vocabulary had to be pruned to meet the size limit, the ids kept."""
    from corpus.models.exports.graphs import BYTES_A_WEIGHT

    content = json.loads((model / TOKENIZER).read_bytes()) | {"padding": None, "truncation": None}
    tokenizer = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    if megabytes is None or not (model / vocabulary.USED_TOKENS).exists():
        return tokenizer, None
    table = network.encoder.get_input_embeddings().weight
    weight_bytes = 4 if precision == "fp32" else BYTES_A_WEIGHT
    body = (sum(parameter.numel() for parameter in network.parameters()) - table.numel()) * weight_bytes
    limit = int((megabytes * 1e6 - body - _GRAPH_BYTES) / (table.shape[1] * weight_bytes + _TOKEN_BYTES))
    if limit >= len(table):
        return tokenizer, None
    kept = vocabulary.choose_tokens(
        tokenizer, np.load(model / vocabulary.USED_TOKENS), limit, network.inputs.pad_id
    )
    return vocabulary.keep_tokens(tokenizer, kept), kept


def keep_embeddings(encoder: Any, kept: Integers) -> None:
    embeddings = encoder.get_input_embeddings()
    embeddings.weight = torch.nn.Parameter(embeddings.weight[torch.from_numpy(kept)].detach())


def _write_graph(network: Network, windower: Windower, precision: str, path: Path) -> int:
    """Returns the number of matrices that are stored in 8 bits."""
    from corpus.models.exports.first_token import skip_unread_tokens
    from corpus.models.exports.graphs import SAMPLE_TEXT, count_int8, quantise_weights, trace
    from corpus.models.exports.integer_products import use_integer_products

    graph = trace(network, windower)
    skip_unread_tokens(graph)
    if precision == DYNAMIC:
        use_integer_products(graph, feed(windower.windows([SAMPLE_TEXT])[0][:1], network.inputs.pad_id))
    if precision != "fp32":
        quantise_weights(graph)
    path.write_bytes(graph.SerializeToString())
    return count_int8(graph)


def checked_size(folder: Path, megabytes: float | None) -> int:
    size = sum((folder / name).stat().st_size for name in (GRAPH, TOKENIZER))
    if megabytes is not None and size > megabytes * 1e6:
        raise CheckError(
            f"The model and tokenizer come to {size / 1e6:.1f} MB, over the limit of {megabytes:g} MB. "
            "Train a smaller student, or raise --max-megabytes."
        )
    return size


def tolerance(precision: str, expected: Any) -> float:
    """How far an export's output may lie from any of torch's."""
    return TOLERANCES[precision] * max(1.0, float(np.abs(expected).max()))


def _checked_parity(graph: Graph, windows: list[Window], expected: list[Any], precision: str) -> float:
    """The largest difference from torch's logits, with the windows alone and padded together."""
    found = [*graph.run(windows), *(() if precision == DYNAMIC else graph.run_together(windows))]
    gaps = [
        ours[: len(window.pieces) or None] - theirs[: len(window.pieces) or None]
        for window, ours, theirs in zip(windows * 2, expected * 2, found, strict=False)
    ]
    gap = float(np.abs(np.concatenate(gaps)).max())
    allowed = tolerance(precision, np.concatenate(expected))
    if not gap <= allowed:
        mend = (
            "This architecture does not export faithfully" if precision == "fp32" else "Try --precision fp32"
        )
        raise CheckError(f"The export's logits differ from torch's by {gap:.3g}, over {allowed:.3g}. {mend}.")
    return gap
