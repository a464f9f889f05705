"""Examples a second: `corpus train` against the transformers Trainer, on one model and the same rows.

python benchmarks/training.py DATA
"""

import argparse
import contextlib
import io
import tempfile
from pathlib import Path

import transformers
from detectors.sample import MODEL, sample_release

from corpus.models import load_config, train

BATCH = 8  # the Trainer's default


def trainer_rate(model: str, rows: list[dict], folder: Path, tuned: bool) -> float:
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    settings = {"attention_probs_dropout_prob": 0.0} if tuned else {}
    network = transformers.AutoModelForSequenceClassification.from_pretrained(model, **settings)
    encoded = [
        {**tokenizer(row["text"], truncation=True, max_length=512), "label": row["origin"]} for row in rows
    ]
    options = {"train_sampling_strategy": "group_by_length"} if tuned else {}
    arguments = transformers.TrainingArguments(
        folder, num_train_epochs=1, save_strategy="no", report_to=[], disable_tqdm=True, **options
    )
    trainer = transformers.Trainer(network, arguments, train_dataset=encoded, processing_class=tokenizer)
    with contextlib.redirect_stdout(io.StringIO()):
        return len(rows) / trainer.train().metrics["train_runtime"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default=MODEL, help="a BERT or RoBERTa")
    parser.add_argument("--rows", type=int, default=80)
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        release = sample_release(options.data, folder, options.model, options.rows)
        rows = release.read("train", ["text", "origin"]).to_pylist()
        once = {"epochs": 1, "sampling": "texts", "batch_size": BATCH, "evaluations": 1, "dev_limit": 2}
        record = train(release, load_config(base=options.model, **once), folder / "ours").training
        rates = {
            "corpus train": record["examples"] / record["seconds"],
            "Trainer, default": trainer_rate(options.model, rows, folder / "default", tuned=False),
            "Trainer, by length, no attention dropout": trainer_rate(
                options.model, rows, folder / "tuned", True
            ),
        }
    print(f"{options.model}, {len(rows)} rows, batches of {BATCH}, {record['device']}, {record['precision']}")
    print(f"{'':42}{'examples/s':>12}{'ours / this':>13}")
    for label, rate in rates.items():
        print(f"{label:42}{rate:12.2f}{rates['corpus train'] / rate:12.2f}x")


if __name__ == "__main__":
    main()
