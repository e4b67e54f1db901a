"""Call chains and branch stacks."""
import perfdata as pd

from .common import KERNEL, SAMPLED, case, sampled


@case
def samples(path):
    r = sampled(SAMPLED | pd.ADDR | pd.ID | pd.STREAM_ID | pd.READ | pd.RAW)
    r.comm(5, "perf", time=0)
    r.sample(7, KERNEL, [pd.IN_KERNEL, KERNEL, KERNEL + 8, pd.IN_USER, 0x10, 0x20], period=9,
             time=10**9)
    r.sample(7, 0x14, [pd.IN_USER, 0x10, 0x20], tid=8, cpu=2, time=2 * 10**9)
    r.sample(5, 0x30, cpu=3, time=3 * 10**9)
    r.sample(9, 0x40, time=4 * 10**9).misc = 4
    return r


@case
def samples_simpleperf(path):
    r = samples(path)
    r.simpleperf(recording_process=7, event_type_info="other,1,0\ncpu-cycles,0,0")
    return r


@case
def two_events(path):
    r = pd.Recording([pd.Attr(1, 0, pd.IDENTIFIER | pd.IP, ids=(1,), period=50),
                      pd.Attr(0, 1, SAMPLED | 1 << 13, ids=(2,))])
    r.sample(7, 0x10)
    r.sample(7, 0x20, period=3, event=1, time=5)
    return r


def branches(kinds):
    r = sampled(SAMPLED | pd.BRANCH_STACK, branch_sample_type=kinds)
    r.sample(7, 0x50, [pd.IN_USER, 0x50, 0xbad], [(0x30, 0x40), (0x10, 0x20), (0, 0)])
    return r


@case
def branches_any(path):
    return branches(1 << 3 | 1 << 17)


@case
def branches_calls_only(path):
    return branches(1 << 4)


@case
def branches_call_stack(path):
    r = sampled(SAMPLED | pd.BRANCH_STACK, branch_sample_type=1 << 11)
    r.sample(7, 0x50, [pd.IN_USER, 0x50, 0xbad], [(0x30, 0x40), (0x10, 0x20)])
    return r
