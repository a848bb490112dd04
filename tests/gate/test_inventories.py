import threading

import pytest

from labproof.errors import InputError
from labproof.events.gate import GateRequested
from labproof.events.review import ReviewOptions
from labproof.trees import Tree
from labproof_gate import inventories
from labproof_gate.inventories import InventoryLoader
from tests.gate.projects import BASE, HEAD, interface, inventory, server


async def loaded(backend, base, head, affected=(), **options):
    """A large file that is no part of the inventory makes each side travel as a manifest."""
    base, head = [
        await Tree.pack(backend.store, {"net.yaml": text.encode(), "notes.txt": b"x" * 40_000})
        for text in (base, head)
    ]
    request = GateRequested(base=base, head=head, options=ReviewOptions(**options))
    return await InventoryLoader(backend.store).load(request, affected)


async def test_a_device_has_both_of_its_sides_and_the_fields_that_differ(embedded):
    printer, web = (await loaded(embedded, BASE, HEAD, ["printer-1"])).devices
    assert (printer.name, printer.action, printer.change) == ("printer-1", "affected", None)
    assert (web.previous.spec.model, web.element.spec.model) == (None, "newer")
    assert [field.path for field in web.change.fields] == ["spec.model"]


@pytest.mark.parametrize(
    ("renames", "actions"), [(True, ["rename"]), (False, ["create", "delete"])]
)
async def test_renames_are_found_as_the_review_was_told_to(embedded, renames, actions):
    base, head = (inventory(server(n, interface(mac="02:00:00:00:00:01"))) for n in ("old", "new"))
    change = await loaded(embedded, base, head, renames=renames)
    assert [device.action for device in change.devices] == actions


async def test_a_head_that_does_not_load_is_refused_and_not_read_as_deletions(embedded):
    with pytest.raises(InputError, match="cannot load"):
        await loaded(embedded, BASE, inventory(server("web-1", unknown_key=1)))


async def test_loading_stays_off_the_event_loop(embedded, monkeypatch):
    threads, load = [], inventories.load

    def noting_the_thread(*arguments):
        threads.append(threading.current_thread())
        return load(*arguments)

    monkeypatch.setattr(inventories, "load", noting_the_thread)
    await loaded(embedded, BASE, HEAD)
    assert len(threads) == 2 and threading.current_thread() not in threads
