import os
import subprocess
import sys

import pytest

from corpus.errors import InputError
from corpus.thai import dictionary

CALLER = """
from corpus.callee import amount
from corpus.thai.points import kernel

@kernel
def total():
    return amount() + 1
"""
CALLEE = "from corpus.thai.points import kernel\n@kernel\ndef amount():\n    return {}\n"


def test_a_kernel_is_compiled_again_when_one_that_it_calls_has_changed(tmp_path):
    code = f"import corpus; corpus.__path__.append({str(tmp_path)!r}); import corpus.caller as c; print(c.total())"
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    (tmp_path / "caller.py").write_text(CALLER)
    for amount in (1, 5):
        (tmp_path / "callee.py").write_text(CALLEE.format(amount))
        printed = subprocess.check_output([sys.executable, "-c", code], env=environment)
        assert int(printed) == amount + 1


def test_a_dictionary_that_the_text_rules_do_not_name_is_refused(monkeypatch):
    assert dictionary.pythainlp_file("words_th.txt").is_file()
    monkeypatch.setitem(dictionary.THAI_DATA, "words_th.txt", "0" * 16)
    with pytest.raises(InputError, match=r"pip install .pythainlp==5\.4\.1"):
        dictionary.pythainlp_file("words_th.txt")
