#!/usr/bin/env python3
"""usage: damage.py SEED COUNT RECORDING...

Cuts or corrupts the recordings COUNT times, and puts each result through the five stages, with the
binaries in root/. No stage may die of a signal or hang, none may fail without saying why, and a cut
may not change the profile unremarked. A case that breaks a rule is kept as damaged-NUMBER.
"""
import collections
import contextlib
import pathlib
import random
import signal
import subprocess
import sys
import tempfile

SECONDS = 60
EXTREMES = (0, 1, 2**16 - 1, 2**31, 2**32 - 1, 2**63, 2**64 - 1)
DECODE_OPTIONS = [()] * 8 + [('--stacks',), ('--engine', 'opencsd')]

Outcome = collections.namedtuple('Outcome', 'statuses messages profile')


def place(rng, data):
    """Headers and sideband are near the ends, and a small part of the whole."""
    near = rng.randrange(min(len(data), 2048))
    return rng.choice((near, near, len(data) - 1 - near, rng.randrange(len(data))))


def cut(rng, data):
    del data[place(rng, data):]


def flip_bits(rng, data):
    for _ in range(rng.randint(1, 8)):
        data[place(rng, data)] ^= 1 << rng.randrange(8)


def set_field(rng, data):
    at, size = place(rng, data) & ~3, rng.choice((2, 4, 8))
    data[at:at + size] = rng.choice(EXTREMES).to_bytes(8, 'little')[:size]


def overwrite(rng, data):
    at, size = place(rng, data), rng.choice((16, 512, 4096))
    data[at:at + size] = rng.choice((bytes(size), b'\xff' * size, rng.randbytes(size)))


def drop_bytes(rng, data):
    at = place(rng, data)
    del data[at:at + rng.randint(1, 64)]


def run_pipeline(recording, decode_options):
    commands = (['perf-split', recording], ['etm-frames'],
                ['etm-decode', '--symfs', 'root', *decode_options], ['va-resolve'],
                ['fdo-aggregate', '--format', 'ndjson'])
    stages, logs = [], []
    with contextlib.ExitStack() as cleanup:
        for command in commands:
            logs.append(cleanup.enter_context(tempfile.TemporaryFile()))
            source = stages[-1].stdout if stages else subprocess.DEVNULL
            stages.append(subprocess.Popen(command, stdin=source, stdout=subprocess.PIPE,
                                           stderr=logs[-1]))
            cleanup.callback(stages[-1].kill)
            if len(stages) > 1:
                source.close()
        profile = stages[-1].communicate(timeout=SECONDS)[0]
        statuses = [stage.wait() for stage in stages]
        for log in logs:
            log.seek(0)
        return Outcome(statuses, [log.read().decode(errors='replace') for log in logs], profile)


def counts(profile):
    return [line.partition(b',"symbol"')[0] for line in profile.splitlines() if b'"count"' in line]


def broken_rule(outcome, whole, was_cut):
    for status, message in zip(outcome.statuses, outcome.messages):
        if status not in (0, 1, -signal.SIGPIPE):
            return f'status {status}'
        if status == 1 and not message:
            return 'a failure without a message'
    if any(outcome.statuses):
        return None if outcome.statuses[-1] == 1 and not outcome.profile else 'a failure was lost'
    if not counts(outcome.profile):
        return 'an empty profile'
    if was_cut and counts(outcome.profile) != counts(whole.profile) and not outcome.messages[0]:
        return 'a cut changed the profile without a warning'
    return None


def try_case(number, rng, recording, wholes):
    damage = rng.choice((cut, cut, flip_bits, set_field, overwrite, drop_bytes))
    options = () if damage is cut else rng.choice(DECODE_OPTIONS)
    data = bytearray(recording.read_bytes())
    damage(rng, data)
    damaged = pathlib.Path(f'damaged-{number}')
    damaged.write_bytes(data)
    outcome = None
    try:
        outcome = run_pipeline(damaged, options)
        rule = broken_rule(outcome, wholes[recording], damage is cut)
    except subprocess.TimeoutExpired:
        rule = 'a time-out'
    if rule:
        print(f'{damaged} ({damage.__name__} of {recording}, {options}): {rule}')
        print(outcome and (outcome.statuses, outcome.messages))
        return 'wrong'
    damaged.unlink()
    return 'refused' if any(outcome.statuses) else 'read'


def main(seed, count, *names):
    recordings = [pathlib.Path(name) for name in names]
    wholes = {recording: run_pipeline(recording, ()) for recording in recordings}
    for recording, outcome in wholes.items():
        if any(outcome.statuses):
            sys.exit(f'{recording} fails undamaged: {outcome.messages}')
    tally = collections.Counter(
        try_case(number, random.Random(f'{seed}/{number}'), recordings[number % len(recordings)],
                 wholes) for number in range(int(count)))
    print(f"{tally['read']} read, {tally['refused']} refused, {tally['wrong']} wrong")
    return bool(tally['wrong'])


if __name__ == '__main__':
    sys.exit(main(*sys.argv[1:]))
