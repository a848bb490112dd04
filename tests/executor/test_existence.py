"""A file that cannot be looked for is not absent."""

import os

from tests.support.sshd import Sshd

# Root enters any folder unless it gives up the right to.
_NO_OVERRIDE = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)


async def test_nothing_is_absent_from_a_folder_that_cannot_be_entered(rig, tmp_path):
    closed = tmp_path / "closed"
    (closed / "inner").mkdir(parents=True)
    (closed / "inner" / "lock").touch()
    (tmp_path / "to-file").symlink_to(closed / "inner" / "lock")
    (tmp_path / "to-folder").symlink_to(closed / "inner")
    paths = ["closed/inner/lock", "to-file", "to-folder/lock", "nowhere/lock"]
    steps = (
        {
            "run": "true",
            "evidence": [{"id": f"lock-{n}", "exists": str(tmp_path / path)}],
            "assert": f"lock-{n}.exists EQUALS false",
        }
        for n, path in enumerate(paths)
    )
    with Sshd(tmp_path / "sshd", prefix=_NO_OVERRIDE) as sshd:
        await rig.add_lab([sshd.device("dut")])
        closed.chmod(0)
        try:
            result = await rig.run(*steps, device="dut")
        finally:
            closed.chmod(0o700)
    assert [step.verdict for step in result.verdict.steps] == [*["INCONCLUSIVE"] * 3, "PASS"]
    assert "a folder above it cannot be entered" in result.verdict.reason
