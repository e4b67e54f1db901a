"""Writes DIRECTORY/NAME for each small recording that the tests of perf-split read.

usage: PYTHONPATH=tests/tools python3 -m perfcases DIRECTORY [NAME...]
"""
import os
import sys

from . import damage, samples, sideband, trace  # noqa: F401 (they fill CASES)
from .common import CASES

directory, *names = sys.argv[1:]
os.makedirs(directory, exist_ok=True)
for name in names or CASES:
    recording = CASES[name](f"{directory}/{name}")
    if recording:
        recording.write(f"{directory}/{name}")
