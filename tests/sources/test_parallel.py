"""The ordered map over all cores."""

import signal
import subprocess
import sys
from itertools import count, islice

import pyarrow as pa
import pytest

from corpus.parallel import in_parallel


def test_results_come_in_order_and_few_items_are_taken_ahead():
    numbers = count()
    assert list(islice(in_parallel(str, numbers), 100)) == [str(number) for number in range(100)]
    assert next(numbers) <= 101 + 2 * pa.cpu_count()


def test_an_error_comes_after_the_results_before_it():
    def items():
        yield from (1, 0)
        raise KeyError

    results = in_parallel(lambda number: 1 / number, items())
    assert next(results) == 1
    with pytest.raises(ZeroDivisionError):
        next(results)
    with pytest.raises(KeyError):
        list(in_parallel(str, items()))


def test_a_busy_worker_ends_when_its_parent_is_killed():
    script = """
import os, signal, time
from corpus.parallel import WORTH_A_PROCESS_BYTES, WorkerProcesses

def kill_and_stay(parent):
    os.kill(parent, signal.SIGKILL)
    time.sleep(120)

workers = WorkerProcesses()
workers.count = 2
workers.run(WORTH_A_PROCESS_BYTES + 1, kill_and_stay, os.getpid())
"""
    # The workers share the output pipes, so the call returns only once they have ended.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert done.returncode == -signal.SIGKILL
