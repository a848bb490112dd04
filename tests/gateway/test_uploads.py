import gzip
import io
import random
import tarfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.errors import InputError
from labproof.ids import digest_of
from labproof.trees import Tree
from labproof_gateway.archives import unpack

LIMIT = 1_000_000


def archive(*entries, format=tarfile.PAX_FORMAT):
    """Each entry is a name, and its content or its type."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=format) as tar:
        for name, content in entries:
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.size = len(content.encode())
                tar.addfile(member, io.BytesIO(content.encode()))
            else:
                member.type, member.linkname = content, "a.yaml"
                tar.addfile(member)
    return buffer.getvalue()


SOUND = archive(("a.yaml", "a" * 600), ("b/" + "é" * 80, "b"), ("c.yaml", "c"))


@given(
    st.dictionaries(st.text("abcé -", min_size=1, max_size=150), st.text(max_size=600), min_size=1),
    st.sampled_from([tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]),
    st.sampled_from([bytes, gzip.compress]),
)
def test_what_is_packed_is_unpacked(files, format, compress):
    entries = [(".", tarfile.DIRTYPE), *((f"./{path}", text) for path, text in files.items())]
    unpacked = unpack(compress(archive(*entries, format=format)), LIMIT)
    assert unpacked == {path: text.encode() for path, text in files.items()}


def test_an_archive_that_is_cut_short_or_damaged_is_never_taken_for_a_smaller_one():
    cuts = [SOUND[:length] for length in range(0, 5200, 64)]
    flips = [SOUND[:at] + b"\x9c" + SOUND[at + 1 :] for at in range(0, 5200, 7)]
    for data in (*cuts, *flips, gzip.compress(SOUND)[:-4]):
        with suppress(InputError):
            assert len(unpack(data, LIMIT)) == 3


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "not a whole tar archive"),
        (b"PK\x03\x04 a zip file" * 100, "not a whole tar archive"),
        (archive(), "holds no file"),
        (archive(("a.yaml", "1"), ("./a.yaml", "2")), "'a.yaml' is in the archive twice"),
        (archive(("b", tarfile.SYMTYPE)), "'b' is a link"),
        (archive(("a.yaml", ""), ("b", tarfile.LNKTYPE)), "'b' is a link"),
        (archive(("b", tarfile.FIFOTYPE)), "special file"),
        (gzip.compress(archive(("a", "0" * LIMIT))), "more than the limit of 1,000,000 bytes"),
        (SOUND + archive(("d.yaml", "d")), "more after its end"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_archives_that_are_refused(data, words):
    with pytest.raises(InputError, match=words):
        unpack(data, LIMIT)


async def test_trees(servers, gateway):
    await servers.mount("reviewer", lambda ports: [])
    for path in ("/etc/a.yaml", "../a.yaml", "b/../../a.yaml", "b\\..\\a.yaml", "C:/a.yaml"):
        response = await gateway.send("POST", "/api/trees", content=archive((path, "x")))
        assert (response.status_code, "must be relative" in response.text) == (400, True), path
    files = {"a.yaml": "a" * 700_000, "b/empty.yaml": ""}
    response = await gateway.send("POST", "/api/trees", "pipeline", content=archive(*files.items()))
    assert response.json().keys() == {"manifest"}
    stored = await Tree(**response.json()).read(servers.store)
    assert stored == {path: text.encode() for path, text in files.items()}


async def test_blobs(servers, gateway):
    await servers.mount("reviewer", lambda ports: [])
    for content in (b"", b"<script>alert(1)</script>", random.Random(1).randbytes(1_200_000)):
        path = f"/api/blobs/{digest_of(content)}"
        wrong = await gateway.send("PUT", path, "pipeline", content=content + b"!")
        assert (wrong.status_code, digest_of(content + b"!") in wrong.text) == (400, True)
        assert (await gateway.send("GET", path, "viewer")).status_code == 404
        assert (await gateway.send("PUT", path, "pipeline", content=content)).status_code == 204
        download = await gateway.send("GET", path, "viewer")
        assert download.content == content
        assert download.headers["Content-Type"] == "application/octet-stream"
        assert download.headers["X-Content-Type-Options"] == "nosniff"
