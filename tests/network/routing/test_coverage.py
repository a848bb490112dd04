import importlib
import pkgutil

from labproof_network.forwarding.coverage import MODELLED, NO_EFFECT, NOT_ANALYSED
from labproof_network.inventory import schema
from labproof_network.inventory.schema import devices, power
from labproof_network.inventory.schema.reading import Record

# These are single values, no part of the network, or under a field that has no effect.
SKIPPED_MODULES = ("diagrams", "metadata", "scalars", "style", "suites")
SKIPPED_RECORDS = (devices.Vlan, power.Draw)


def schema_fields():
    for found in pkgutil.iter_modules(schema.__path__):
        module = importlib.import_module(f"{schema.__name__}.{found.name}")
        for record in vars(module).values() if found.name not in SKIPPED_MODULES else ():
            is_record = isinstance(record, type) and issubclass(record, Record)
            if is_record and record.__module__ == module.__name__ and record not in SKIPPED_RECORDS:
                yield from ((record, name) for name in record.__struct_fields__)


def test_every_field_of_the_schema_is_classified():
    """Add a new field to the `fields.py` of the layer that reads it, or else to `coverage.py`."""
    assert set(schema_fields()) == MODELLED | NOT_ANALYSED | NO_EFFECT


def test_no_field_is_classified_twice():
    assert not MODELLED & NOT_ANALYSED | MODELLED & NO_EFFECT | NOT_ANALYSED & NO_EFFECT
