#!/usr/bin/env python3
"""usage: damage.py SEED COUNT FILE...

Cuts or corrupts the files COUNT times, and puts each result through the five stages. A FILE is a
recording, whose binaries are in root/, or one of the binaries of perf.data; one whose name ends
in pipe is given through a pipe, and cut into windows. No stage may die of a
signal or hang, none may fail without saying why, and a cut recording may not change the profile
unremarked. A case that breaks a rule is kept in damaged-NUMBER/.
"""
import collections
import contextlib
import functools
import pathlib
import random
import shutil
import signal
import subprocess
import sys
import tempfile

SECONDS = 60
EXTREMES = (0, 1, 2**16 - 1, 2**31, 2**32 - 1, 2**63, 2**64 - 1)
DECODE_OPTIONS = [()] * 8 + [('--stacks',), ('--engine', 'opencsd')]

Outcome = collections.namedtuple('Outcome', 'commands statuses messages profile')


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


def run_pipeline(recording, decode=(), root='root', resolve=(), output='ndjson'):
    commands = (['perf-split', recording], ['etm-frames'], ['etm-decode', '--symfs', root, *decode],
                ['va-resolve', *resolve], ['fdo-aggregate', '--format', output])
    stages, logs, first_source = [], [], subprocess.DEVNULL
    with contextlib.ExitStack() as cleanup:
        if str(recording).endswith('pipe'):
            commands[0][1:] = ['--every', '0.001']
            commands[-1].extend(['-o', '-'])
            cat = subprocess.Popen(['cat', recording], stdout=subprocess.PIPE)
            first_source = cleanup.enter_context(cat).stdout
        for command in commands:
            logs.append(cleanup.enter_context(tempfile.TemporaryFile()))
            source = stages[-1].stdout if stages else first_source
            stages.append(subprocess.Popen(command, stdin=source, stdout=subprocess.PIPE,
                                           stderr=logs[-1]))
            cleanup.callback(stages[-1].kill)
            if len(stages) > 1:
                source.close()
        profile = stages[-1].communicate(timeout=SECONDS)[0]
        statuses = [stage.wait() for stage in stages]
        for log in logs:
            log.seek(0)
        messages = [log.read().decode(errors='replace') for log in logs]
        return Outcome(commands, statuses, messages, profile)


def counts(profile):
    return [line.partition(b',"symbol"')[0] for line in profile.splitlines() if b'"count"' in line]


def broken_rule(outcome):
    for status, message in zip(outcome.statuses, outcome.messages):
        if status not in (0, 1, -signal.SIGPIPE):
            return f'status {status}'
        if status == 1 and not message:
            return 'a failure without a message'
    if any(outcome.statuses):
        return None if outcome.statuses[-1] == 1 and not outcome.profile else 'a failure was lost'
    return None if outcome.profile else 'no profile'


@functools.cache
def undamaged_counts(recording):
    outcome = run_pipeline(recording)
    if any(outcome.statuses):
        sys.exit(f'{recording} fails undamaged: {outcome.messages}')
    return counts(outcome.profile)


def try_recording(rng, damaged, original, was_cut):
    whole = undamaged_counts(original)
    outcome = run_pipeline(damaged, () if was_cut else rng.choice(DECODE_OPTIONS))
    if (rule := broken_rule(outcome)) or any(outcome.statuses):
        return outcome, rule
    if not counts(outcome.profile):
        return outcome, 'an empty profile'
    if was_cut and counts(outcome.profile) != whole and not outcome.messages[0]:
        return outcome, 'a cut changed the profile without a warning'
    return outcome, None


def try_binary(rng, damaged):
    decode = ('--allow-mismatched-build-id', *rng.choice(DECODE_OPTIONS))
    outcome = run_pipeline('perf.data', decode, damaged.parent,
                           ('--allow-mismatched-build-id', '--all-lines'),
                           rng.choice(('llvm', 'gcc', 'lcov', 'bolt', 'top')))
    return outcome, broken_rule(outcome)


def try_case(number, rng, original):
    damage = rng.choice((cut, cut, flip_bits, set_field, overwrite, drop_bytes))
    data = bytearray(original.read_bytes())
    is_binary = data.startswith(b'\x7fELF')
    damage(rng, data)
    damaged = pathlib.Path(f'damaged-{number}', original.name)
    damaged.parent.mkdir()
    damaged.write_bytes(data)
    try:
        outcome, rule = (try_binary(rng, damaged) if is_binary else
                         try_recording(rng, damaged, original, damage is cut))
    except subprocess.TimeoutExpired:
        outcome, rule = None, 'a time-out'
    if rule:
        print(f'{damaged} ({damage.__name__}): {rule}')
        print(outcome and (outcome.commands, outcome.statuses, outcome.messages))
        return 'wrong'
    shutil.rmtree(damaged.parent)
    return 'refused' if any(outcome.statuses) else 'read'


def main(seed, count, *names):
    files = [pathlib.Path(name) for name in names]
    tally = collections.Counter(
        try_case(number, random.Random(f'{seed}/{number}'), files[number % len(files)])
        for number in range(int(count)))
    print(f"{tally['read']} read, {tally['refused']} refused, {tally['wrong']} wrong")
    return bool(tally['wrong'])


if __name__ == '__main__':
    sys.exit(main(*sys.argv[1:]))
