"""The list of cases, and what several kinds of case are built from."""
import struct

import perfdata as pd

CASES = {}
KERNEL, MODULE = 0xffff800010000000, 0xffff800008000000
SAMPLED = pd.IP | pd.TID | pd.TIME | pd.CPU | pd.IDENTIFIER | pd.PERIOD | pd.CALLCHAIN


def case(build):
    """`build` returns a recording, or writes the path itself."""
    CASES[build.__name__.replace("_", "-")] = build
    return build


def traced(units=None, **settings):
    r = pd.Recording()
    r.trace_units(units or [pd.etm4(0), pd.etm4(1)], **settings)
    return r


def sampled(sample_type=SAMPLED, **attr):
    return pd.Recording([pd.Attr(0, 0, sample_type, pd.SAMPLE_ID_ALL, (1,), **attr)])


def raw(r, text, pid=7, **where):
    r.trace(pid, text.encode(), pd.UNFRAMED, **where)


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    """A protobuf message of (number, int or bytes)."""
    return b"".join(varint(n << 3) + varint(v) if isinstance(v, int)
                    else varint(n << 3 | 2) + varint(len(v)) + v for n, v in fields)


def sized(data):
    return struct.pack("<I", len(data)) + data
