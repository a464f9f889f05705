"""datatrove's whole MinHash pipeline at its defaults: signatures, buckets, clusters, and the kept texts.

    python benchmarks/datatrove_minhash.py FOLDER OUT [--language th]

FOLDER holds *.jsonl.gz. dedup.py times this script. datatrove needs xxhash below 4, so give it an environment
of its own:

    python -m venv datatrove && datatrove/bin/pip install "datatrove[processing]" "xxhash<4" orjson spacy

Thai needs pythainlp as well.
"""

import argparse
import os
from pathlib import Path

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

CORES = len(os.sched_getaffinity(0))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--language", choices=["en", "th"], default="en")
    options = parser.parse_args()
    signatures, buckets, removals, kept = (
        str(options.out / name) for name in ("signatures", "buckets", "removals", "kept")
    )
    reader = JsonlReader(str(options.folder), glob_pattern="*.jsonl.gz")
    # A task reads whole files. One for each file keeps all workers busy though the files differ in size.
    files = len(list(options.folder.glob("*.jsonl.gz")))
    stages = [
        ([reader, minhash.MinhashDedupSignature(signatures, language=options.language)], files),
        ([minhash.MinhashDedupBuckets(signatures, buckets)], minhash.MinhashConfig().num_buckets),
        ([minhash.MinhashDedupCluster(buckets, removals)], 1),
        ([reader, minhash.MinhashDedupFilter(removals), JsonlWriter(kept, compression=None)], files),
    ]
    for number, (pipeline, tasks) in enumerate(stages):
        # The workers of a fork server are not this process's children, so their CPU time would not be counted.
        LocalPipelineExecutor(
            pipeline,
            tasks=tasks,
            workers=min(CORES, tasks),
            logging_dir=str(options.out / "logs" / str(number)),
            start_method="fork",
        ).run()


if __name__ == "__main__":
    main()
