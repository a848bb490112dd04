import pytest

from labproof_fuzzer.targets.catalog import installed_command
from labproof_fuzzer.targets.process import Target


@pytest.fixture(scope="session")
def etcd():
    with Target(installed_command("etcd"), timeout=60) as target:
        yield target


@pytest.fixture(scope="session")
def pysyncobj():
    with Target(installed_command("pysyncobj"), timeout=60) as target:
        yield target


@pytest.fixture(params=["etcd", "pysyncobj"])
def target(request):
    return request.getfixturevalue(request.param)
