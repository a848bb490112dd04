"""The `lab_device` fixture. pytest loads this in every project, so it imports little."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from labproof_cli.lab.blocking import BlockingLab


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("labproof")
    group.addoption("--lab-landscape", type=Path, help="default: landscape.yaml in the rootdir")
    group.addoption("--lab-credentials", type=Path, help="default: beside the Landscape")
    group.addoption("--lab-remote", action="store_true", help="use the running landscape agents")
    group.addoption("--lab-twin", type=Path, metavar="INVENTORY", help="use its twin as the lab")
    group.addoption("--lab-wait", type=float, help="seconds to queue for a device")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "lab(name, role, group, platform, features): which device lab_device leases"
    )
    # pytest resets the filters for each test, and with them the one that labproof_landscape sets.
    config.addinivalue_line("filterwarnings", r"ignore:.*\bdeprecated\b::asyncssh\.")


@pytest.fixture(scope="session")
def _labproof_lab(pytestconfig: pytest.Config) -> Iterator["BlockingLab"]:
    from labproof_cli.global_options import GlobalOptions
    from labproof_cli.lab.blocking import BlockingLab
    from labproof_cli.lab.session import LabSession

    option = pytestconfig.getoption
    landscape = option("lab_landscape") or pytestconfig.rootpath / "landscape.yaml"
    session = LabSession(landscape, option("lab_credentials"), option("lab_remote"))
    session.wait = option("lab_wait")
    if inventory := option("lab_twin"):
        session.twin = GlobalOptions(inventory)
    with BlockingLab(session) as lab:
        yield lab


@pytest.fixture
def lab_device(request: pytest.FixtureRequest, _labproof_lab: "BlockingLab") -> Iterator[Any]:
    """A device that fits the test's `lab` marker, leased for the test. Its methods block."""
    from labproof.lab import Want

    marker = request.node.get_closest_marker("lab") or pytest.mark.lab.mark
    named = {"name": marker.args[0]} if marker.args else {}
    want = Want.model_validate({**named, **marker.kwargs, "count": 1}, extra="forbid")
    fitting = list(filter(want.matches, _labproof_lab.devices()))
    if fitting and all(device.skip for device in fitting):
        pytest.skip(f"the Landscape says to skip {', '.join(d.name for d in fitting)}")
    with _labproof_lab.lease(want, request.node.nodeid) as device:
        yield device
