"""Profiles from a fixed number of samples of the training run, in place of its trace."""
import re
from pathlib import Path

from trial import Trial, sum_truth

SAMPLES = 100_000


def count_branches(truth: Path) -> int:
    """Nearly every range ends in one, taken or not."""
    return sum(map(int, re.findall(r"^\w+-\w+:(\d+)$", truth.read_text(), re.MULTILINE)))


def sampled_recording(trial: Trial, kind: str) -> Path:
    """`kind` is one of the recorder's. The period gives some more samples than are kept."""
    truth = trial.record(trial.traced()).with_suffix(".truth")
    events = count_branches(truth) if kind == "spe-branches" else sum_truth(truth)[0]
    period = max(1, events * 95 // 100 // SAMPLES)
    recording = trial.record(trial.traced(), "--sample", kind, "--period", str(period),
                             "--most-samples", str(SAMPLES))
    return recording.with_suffix(".samples.data")
