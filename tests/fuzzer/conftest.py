import pytest

from labproof_fuzzer.targets.catalog import installed_command
from labproof_fuzzer.targets.process import Target


def _running(name):
    @pytest.fixture(scope="session")
    def fixture():
        with Target(installed_command(name), timeout=60) as target:
            yield target

    return fixture


etcd, etcd_raft, libraft, pysyncobj = map(_running, ("etcd", "etcd-raft", "libraft", "pysyncobj"))


@pytest.fixture(
    params=["etcd", pytest.param("etcd_raft", marks=pytest.mark.new_go), "libraft", "pysyncobj"]
)
def target(request):
    return request.getfixturevalue(request.param)
