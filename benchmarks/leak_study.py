"""`corpus study` on a release of three public data sets with lineage.

    python benchmarks/leak_study.py DATA FOLDER

DATA holds en/matched/ and en/human/. FOLDER must be new, and keeps the project.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import tomli_w


def recipe(data):
    matched = [
        {"name": name, "path": str(data / f"en/matched/{name}.jsonl.gz")}
        for name in ("biscope", "outfox", "hart_humanized")
    ]
    abstracts = {"name": "abstracts", "path": str(data / "en/human/acl_abstracts.jsonl.gz"), "limit": 500}
    hold_out = {"sources": ["hart_humanized", "abstracts"], "generators": ["claude"], "rewriters": ["dipper"]}
    return {
        "seed": 7,
        "sources": [*matched, abstracts],
        "splits": {"train": 0.6, "dev": 0.05, "calibration": 0.2, "test": 0.15, "hold_out": hold_out},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True)
    (arguments.folder / "corpus.toml").write_text(tomli_w.dumps(recipe(arguments.data.resolve())))
    for command in (["build"], ["freeze", "v1", "--accept-shortcuts"], ["study", "v1"]):
        subprocess.run([sys.executable, "-m", "corpus.cli", *command], cwd=arguments.folder, check=True)


if __name__ == "__main__":
    main()
