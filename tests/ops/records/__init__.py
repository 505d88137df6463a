"""One record per operator, in a module for each family. The generic tests run on each module's `RECORDS`."""

import importlib
import pkgutil

import numpy as np
import pytest

ALL_RECORDS = tuple(
    record
    for module in pkgutil.iter_modules(__path__)
    for record in getattr(importlib.import_module(f"{__name__}.{module.name}"), "RECORDS", ())
)
RECORDS = tuple(record for record in ALL_RECORDS if record.thorough)
OUT_RECORDS = tuple(record for record in RECORDS if record.out_function)


def for_each(records):
    """Parametrises a test by `record`."""
    return pytest.mark.parametrize("record", records, ids=lambda record: record.name)


def for_each_pair(records, name, options):
    """Parametrises a test by `record` and by `name`, which runs over `options(record)`: strings, or named objects."""
    cases = [
        pytest.param(record, option, id=f"{record.name}-{getattr(option, 'name', option)}")
        for record in records
        for option in options(record)
    ]
    return pytest.mark.parametrize(("record", name), cases)


def one_dtype_per_width(record):
    """The main dtype and one of each other size, since vector loops and their tails differ by element size."""
    return {np.dtype(dtype).itemsize: dtype for dtype in (*record.dtypes, record.main_dtype)}.values()
