"""The peer of `generation.py throughput`: one LLM.chat call, in a process that has loaded nothing of ours."""

import json
import sys
import time

from vllm import LLM, SamplingParams

if __name__ == "__main__":
    work = json.load(sys.stdin)
    llm = LLM(work["model"], generation_config="vllm", **work["options"])
    start = time.perf_counter()
    outputs = llm.chat(work["chats"], [SamplingParams(**one) for one in work["settings"]], use_tqdm=False)
    rate = sum(len(output.outputs[0].token_ids) for output in outputs) / (time.perf_counter() - start)
    print(f"tokens a second: {rate}")
