import pytest

from labproof.formats.console_logs import ConsoleLog
from labproof.formats.evidence import Artifact
from labproof_reviewer.evidence.consoles import _objections
from labproof_reviewer.evidence.folder import judge_folder
from tests.verdicts.made_up import printed, sealed

GREEN = "\x1b[32mlink\x1b[0m up\n"


@pytest.mark.parametrize(
    ("pattern", "log", "verdicts"),
    [
        ("^Oops$", b"a\r\nOops\r\r\n", ["FAIL"]),
        ("Segmentation", b"Segmen[    1.000000] eth0: up\r\ntation\r\n", ["FAIL"]),
        (r"\x1b\[31m", b"\xff\x1b[31m", ["FAIL"]),
        ("mount root fs", b"Unable to mount **** fs", ["INCONCLUSIVE"]),
        ("BUG:", b"****@board:~# ", []),
        ("Kernel panic", b"Password: **************\r\n", []),
    ],
)
def test_what_counts_as_a_match(pattern, log, verdicts):
    file = Artifact(path="console-a.log", sha256="0" * 64, bytes=len(log))
    index = ConsoleLog(device="a", file=file, steps={}, gaps=[], masked=True)
    assert [result.verdict for _, result in _objections([pattern], index, log)] == verdicts


@pytest.mark.parametrize(
    ("assertion", "output", "verdict"),
    [
        ('stdout EQUALS "link up"', printed(GREEN), "PASS"),
        ('stdout MATCHES "^link up$"', printed(GREEN), "PASS"),
        ('stdout NOT_CONTAINS "link up"', printed(GREEN), "FAIL"),
        ('stdout CONTAINS "[32m"', printed(GREEN), "PASS"),
        ('stdout NOT_CONTAINS "[32m"', printed(GREEN), "FAIL"),
        ("stdout GT 4", printed("\x1b[1m5\x1b[m\x0f\n", from_console=True), "PASS"),
        ("stdout EQUALS ab", printed("a\x01b"), "FAIL"),
    ],
)
async def test_colour_codes_do_not_break_an_assertion(tmp_path, assertion, output, verdict):
    sealed(tmp_path, {"steps": [{"run": "x", "assert": assertion}]}, output)
    assert (await judge_folder(tmp_path)).verdict == verdict
