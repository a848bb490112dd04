import re
import subprocess
from contextlib import nullcontext

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labproof.errors import DeniedError, LabproofError
from labproof.lab import DeviceInfo, LeaseRequest, Want
from labproof.lab.calls import Loan
from labproof_landscape.leases import LeaseBook, LeaseRecord
from labproof_landscape.masking import Masker
from labproof_landscape.serial.framing import Frame
from labproof_landscape.serial.noise import find
from labproof_landscape.serial.telnet import Telnet
from labproof_landscape.virtual.process import Failure
from labproof_landscape.virtual.syntax import parse
from tests.landscape.hardware import KERNEL_LINE

DEVICES = [DeviceInfo(name=name, device_type="t", role="xy"[name > "b"]) for name in "abcd"]
WANTS = st.sampled_from(
    [
        *(Want(name=name) for name in "abcd"),
        Want(role="x"),
        Want(role="y", count=2),
        Want(count="all"),
    ]
)
STEPS = st.lists(
    st.tuples(st.lists(WANTS, min_size=1, max_size=3), st.none() | st.integers(0, 5))
    | st.integers(0, 20),
    max_size=25,
)


def play(steps):
    book = LeaseBook()
    for now, step in enumerate(steps):
        if isinstance(step, int):
            book.end(f"l{step}", "released", now)
        else:
            within = None if step[1] is None else f"l{step[1]}"
            try:
                book.acquire(
                    LeaseRequest(name=f"l{now}", wants=step[0], within=within), DEVICES, now, ""
                )
            except LabproofError:
                assert within
        yield book


@given(STEPS)
def test_no_device_is_held_twice_and_no_lease_holds_a_part(steps):
    for book in play(steps):
        held = [(e.within, device) for e in book.entries.values() for device in e.devices]
        assert len(held) == len(set(held))
        for entry in book.entries.values():
            assert bool(entry.needs) != bool(entry.picks)
            assert not entry.within or set(entry.devices) <= set(book.entries[entry.within].devices)


@given(STEPS)
def test_the_oldest_waiter_gets_its_turn_however_many_come_later(steps):
    *_, book = LeaseBook(), *play(steps)
    outer = [entry for entry in book.entries.values() if not entry.within]
    if oldest := next((entry for entry in outer if entry.needs), None):
        for entry in (entry for entry in outer if entry.picks):
            for name in "abcd":
                book.acquire(LeaseRequest(wants=[Want(name=name)]), DEVICES, 99, "")
            book.end(entry.name, "released", 99)
        assert book.entries[oldest.name].picks


@given(STEPS)
def test_a_lease_waits_only_for_what_a_holder_or_an_earlier_lease_has(steps):
    for book in play(steps):
        taken = {(e.within, device) for e in book.entries.values() for device in e.devices}
        for entry in (entry for entry in book.entries.values() if entry.needs):
            free = [
                (need, [name for name in need.candidates if (entry.within, name) not in taken])
                for need in entry.needs
            ]
            assert any(len(names) < need.count for need, names in free)
            assert book.describe(entry).behind
            for need, names in free:
                taken.update((entry.within, name) for name in names[: need.count])


@given(st.binary(), st.lists(st.integers(1, 5), min_size=1), st.booleans())
def test_telnet_carries_any_bytes_however_they_are_split(data, sizes, binary):
    near, far = Telnet(9600), Telnet()
    for _ in range(3 * binary):
        assert far.decode(near.take_replies()) + near.decode(far.take_replies()) == b""
    wire, received = b"\xff\xf1\xff\xfa\x2c\xff\xff\xff\xf0" + near.encode(data + b"\r\0\xff"), b""
    while wire:
        size = sizes[len(wire) % len(sizes)]
        received, wire = received + far.decode(wire[:size]), wire[size:]
    assert received == data + b"\r\0\xff"


@given(st.lists(st.sampled_from([b"s3cret", b"s3", b"cret", b"x"])), st.integers(0, 40))
def test_no_cut_reveals_a_part_of_a_secret(pieces, cut):
    data, masker = b"".join(pieces), Masker(["s3cret"])
    cut = min(cut, len(data))
    assert masker.mask(data, 0, cut) + masker.mask(data, cut) == data.replace(b"s3cret", b"******")


@given(st.text("ab. -", max_size=20), st.integers(0, 20))
def test_a_cut_changes_nothing_for_short_or_overlapping_secrets(text, cut):
    data, masker = text.encode(), Masker(["ab", "a.b", "aaaa", "aaba"])
    assert masker.mask(data, 0, cut) + masker.mask(data, cut) == masker.mask(data)
    assert len(masker.mask(data)) == len(data) and b"aaaa" not in masker.mask(data)


@given(st.integers(1, 5), st.sampled_from([KERNEL_LINE, b"\r\n" + KERNEL_LINE, b"\x1b[0m"]))
def test_text_is_found_wherever_noise_cuts_in(at, noise):
    seen = b"board " + b"login:"[:at] + noise + b"login:"[at:]
    assert find(re.compile(b"login:"), seen + b" more") == (6, len(seen))


@settings(max_examples=25)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0'"), max_size=200))
def test_a_framed_command_reaches_a_real_shell_unchanged(text):
    frame = Frame(f"printf %s '{text}'; exit 9")
    typed = b"\n".join(frame.lines())
    assert re.fullmatch(rb"[ -~\n]*", typed) and not frame.begin.search(typed + b"\n")
    printed = subprocess.run(["sh"], input=typed, capture_output=True, check=True).stdout
    end = frame.end.search(printed)
    assert (printed[frame.begin.search(printed).end() : end.start()], end[1]) == (
        text.encode(),
        b"9",
    )


@given(st.text("ab $'\"\\;&|()<>2\n#", max_size=30))
def test_the_virtual_shell_reads_any_text_or_says_why_not(text):
    try:
        assert isinstance(parse(text), list)
    except Failure as failure:
        assert failure.code == 2


def test_requests_of_one_millisecond_know_who_is_ahead():
    book = LeaseBook()
    for name, devices in {"first": "a", "second": "ab", "third": "b"}.items():
        request = LeaseRequest(name=name, wants=[Want(name=device) for device in devices])
        book.acquire(request, DEVICES, 0, "")
    behind = [book.describe(entry).behind for entry in book.entries.values()]
    assert behind == [[], ["first"], ["second"]]


@pytest.mark.parametrize(("name", "is_lent"), [("gate-1", True), ("mine", False)])
def test_of_the_leases_stored_with_no_secret_only_a_gates_is_lent_by_name(name, is_lent):
    book, devices = LeaseBook(), [DeviceInfo(name="a", device_type="x")]
    book.acquire(LeaseRequest(name=name, wants=[Want()]), devices, 0, "agent")
    stored = book.entries[name].model_dump_json(exclude={"secret"})
    book = LeaseBook([LeaseRecord.model_validate_json(stored)])
    book.acquire(LeaseRequest(name=name, epoch=2, wants=[Want()]), devices, 0, "agent")
    with nullcontext() if is_lent else pytest.raises(DeniedError, match="needs its secret"):
        book.check_loan(Loan(lease=name, run_id="r", plan="0" * 64, proof=None))
