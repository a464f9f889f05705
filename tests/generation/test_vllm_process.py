import os
import socket
import subprocess
import sys

import pytest

from corpus.errors import EngineError
from corpus.generators.engines.vllm_process import VllmEngine
from corpus.recipe import Model

# As vLLM does, it leaves the weights to a child process. That child holds the test's socket open while it lives.
MOCK = """
import os, socket, subprocess
from types import SimpleNamespace as Space

class LLM:
    def __init__(self, *_, **__):
        line = socket.create_connection(("127.0.0.1", int(os.environ["PORT"])))
        subprocess.Popen(["sleep", "60"], pass_fds=[line.fileno()])
        line.close()
        config = Space(scheduler_config=Space(max_num_seqs=4))
        self.llm_engine = Space(vllm_config=config, has_unfinished_requests=lambda: False)
        self.get_tokenizer = lambda: Space(chat_template="any")
"""
OWNER = """
import os
from pathlib import Path
from corpus.generators.engines.vllm_process import VllmEngine
from corpus.recipe import Model
engine = VllmEngine(Model(name="m", model="."), Path("logs/vllm.log"))
{}
os._exit(0)
"""

FAILING = """
class LLM:
    def __init__(self, *_, **__):
        print("(EngineCore) ERROR [core.py] ValueError: No memory for the cache" + "\\n  a frame" * 60, flush=True)
        raise RuntimeError("Engine core initialization failed. See root cause above.")
"""


def install(folder, source):
    (folder / "vllm").mkdir()
    (folder / "vllm/__init__.py").write_text(source)
    (folder / "vllm/platforms.py").write_text("class current_platform: is_unspecified = lambda: False")


def test_a_failed_start_shows_its_root_cause_and_keeps_the_log(tmp_path, monkeypatch):
    install(tmp_path, FAILING)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    log = tmp_path / "logs/vllm-m.log"
    with pytest.raises(EngineError, match="ValueError: No memory for the cache") as failure:
        VllmEngine(Model(name="m", model=str(tmp_path)), log)
    assert str(log) in str(failure.value)
    assert log.read_text().count("a frame") == 60


# The last is how Ray ends an actor: its children are killed first.
@pytest.mark.parametrize("end", ["engine.close()", "", "engine._process.kill(); engine._process.wait()"])
def test_no_process_of_vllm_outlives_its_owner(tmp_path, end):
    install(tmp_path, MOCK)
    with socket.create_server(("127.0.0.1", 0)) as server:
        env = os.environ | {"PYTHONPATH": str(tmp_path), "PORT": str(server.getsockname()[1])}
        subprocess.run(
            [sys.executable, "-c", OWNER.format(end)], cwd=tmp_path, env=env, check=True, timeout=60
        )
        with server.accept()[0] as line:
            line.settimeout(10)
            assert line.recv(1) == b""
