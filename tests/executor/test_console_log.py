import pytest

from labproof.errors import NoAnswerError
from labproof.lab.calls import ConsoleOutput
from labproof_executor.console_log import ConsoleRecorder


class Agent:
    """Has `data`, of which it keeps what lies from `first` on, and gives it two bytes at a time."""

    def __init__(self):
        self.data, self.first, self.capture, self.outages = b"abc", 0, "one", {}

    async def read_console(self, device, offset, hold):
        if self.capture is None:
            raise NoAnswerError("it is gone")
        at = max(offset, self.first)
        facts = {"end": len(self.data), "capture": self.capture, "outages": self.outages}
        return ConsoleOutput(data=self.data[at : at + 2], offset=at, **facts)


@pytest.mark.parametrize(
    ("change", "log", "gaps"),
    [
        ({"data": b"abcdefg"}, b"abcdefg", []),
        ({"data": b"abcdefg", "first": 5, "outages": {6: "unplugged"}}, b"abcfg", [3, 4]),
        ({"data": b"xyzzy", "capture": "two", "outages": {1: "unplugged"}}, b"abcxyzzy", [3, 4]),
        ({"outages": None}, b"abc", [0]),
        ({"capture": None}, b"abc", [3]),
    ],
    ids=["whole", "overrun", "restarted agent", "agent of the first release", "no agent"],
)
async def test_whatever_the_agent_lost_is_a_gap(change, log, gaps):
    recorder = ConsoleRecorder("board", agent := Agent(), 100)
    await recorder.catch_up()
    vars(agent).update(change)
    await recorder.finish()
    assert (recorder.data, [gap.offset for gap in recorder.gaps]) == (log, gaps)
