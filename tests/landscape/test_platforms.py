"""How the text of a device's `platform` is read."""

import pytest

from labproof.platforms import LINUX, PLATFORMS, find_platform
from labproof_landscape.ssh.shells import SHELLS, usual_shell


@pytest.mark.parametrize(
    ("declared", "shell", "is_linux"),
    [
        (None, "posix", False),
        ("freebsd", "posix", False),
        ("macos", "posix", False),
        ("Ubuntu-22.04", "posix", True),
        ("almalinux9", "posix", True),
        ("openSUSE", "posix", True),
        ("Windows11", "cmd", False),
        ("IOS-XE", "none", False),
        ("iosxr_7", "none", False),
        ("NX-OS9", "none", False),
        ("iosv", "posix", False),
        ("eos-linux", "none", True),
    ],
)
def test_a_platform_is_read_whatever_its_case_and_version(declared, shell, is_linux):
    assert usual_shell(declared) is SHELLS[shell]
    assert LINUX.matches(declared) is is_linux


@pytest.mark.parametrize("platform", PLATFORMS, ids=lambda platform: platform.name)
def test_no_platform_hides_a_name_of_another(platform):
    for name in (platform.name, *platform.aliases):
        assert find_platform(name) is platform
