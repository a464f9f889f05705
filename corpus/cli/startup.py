"""Sparing a short command the costs that only a long-lived program should pay."""

import atexit
import gc
import sys


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ImportError(name)


def start_lean() -> None:
    """Call before the heavy imports of a command that works in Arrow alone."""
    if "pyarrow" in sys.modules:
        return
    # The imports make many objects and no garbage, and at exit none of them needs collecting.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    import pyarrow as pa

    # Arrow imports pandas when it builds its first array, only to see that the input is no Series. Once
    # that has failed it does not try again, unless a conversion really needs pandas.
    sys.meta_path.insert(0, blocker := _NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(blocker)
