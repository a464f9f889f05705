"""The ordered map over all cores."""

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
