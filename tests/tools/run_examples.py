#!/usr/bin/env python3
"""Runs the examples of a man page or of the README, in order, in the current directory.

In a man page an example is a line that starts with "$ " inside `.Bd -literal`, and in Markdown
every command of an ```sh block. It goes on for as many lines as the shell needs, and must succeed.
Lines shown after a "$ " command must be in its output, in order; "..." stands for any text.
"""
import pathlib
import re
import signal
import subprocess
import sys
import tempfile

ESCAPES = {'e': '\\', '\\': '\\', '&': '', '-': '-', '(aq': "'", '(dq': '"', '(ha': '^',
           '(ti': '~', '(ga': '`', '(ba': '|', '(rs': '\\', ' ': ' '}


def unescape(line):
    """The text that a reader of the page sees."""
    def replace(match):
        if match[1] not in ESCAPES:
            sys.exit(f'a backslash must be written \\e in: {line}')
        return ESCAPES[match[1]]
    return re.sub(r'\\(\(..|.|$)', replace, line)


def blocks(path):
    text = path.read_text()
    if path.suffix == '.md':
        for block in re.findall(r'^```(?:sh|console)\n(.*?)^```', text, re.M | re.S):
            yield block.splitlines()
        return
    for block in re.findall(r'^\.Bd -literal[^\n]*\n(.*?)^\.Ed', text, re.M | re.S):
        if re.search(r'^\$ ', block, re.M):
            yield [unescape(line) for line in block.splitlines()]


def is_complete(command):
    check = subprocess.run(['bash', '-n'], input=command, text=True, capture_output=True)
    return not (check.returncode or check.stderr or command.endswith('\\'))


def examples(lines):
    """Yields (command, the output shown for it)."""
    prompted = any(line.startswith('$ ') for line in lines)
    while lines:
        command = lines.pop(0)
        if prompted and not command.startswith('$ '):
            continue
        command = command.removeprefix('$ ')
        while lines and not is_complete(command):
            command += '\n' + lines.pop(0)
        shown = []
        while prompted and lines and not lines[0].startswith('$ '):
            shown.append(lines.pop(0))
        yield command, shown


def first_not_printed(shown, printed):
    remaining = (' '.join(line.split()) for line in printed.splitlines())
    for line in shown:
        pattern = '.*'.join(map(re.escape, ' '.join(line.split()).split('...')))
        if line.strip(' .') and not any(re.fullmatch(pattern, got) for got in remaining):
            return line
    return None


def run_all(found, results):
    """One shell runs them all, so that an example can use the variables of an earlier one."""
    script = 'set -o pipefail\n'
    for number, (command, _) in enumerate(found):
        script += f'{{ {command}\n}} >{results}/{number} 2>&1; echo $? >{results}/{number}.status\n'
    subprocess.run(['bash', '-c', script], stdin=subprocess.DEVNULL)


def complaint(shown, printed, status):
    # A pipe into head ends its writer with SIGPIPE.
    if status not in (0, 128 + signal.SIGPIPE):
        return f'exit status {status}'
    line = first_not_printed(shown, printed)
    return line and f'the page shows a line that was not printed: {line}'


def main(path):
    found = [example for block in blocks(path) for example in examples(block)]
    failed = False
    with tempfile.TemporaryDirectory() as results:
        run_all(found, results)
        for number, (command, shown) in enumerate(found):
            printed = pathlib.Path(results, str(number)).read_text(errors='replace')
            status = int(pathlib.Path(results, f'{number}.status').read_text())
            if reason := complaint(shown, printed, status):
                print(f'{path.name}: $ {command}\n{reason}\n{printed[:2000]}')
                failed = True
    print(f'{path.name}: {len(found)} examples')
    return failed


if __name__ == '__main__':
    sys.exit(main(pathlib.Path(sys.argv[1])))
