"""The public Python names, with their members and signatures."""

import ast
import dataclasses
import inspect
import re
import tempfile
import textwrap
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel

from tests.compatibility.surface import product
from tests.compatibility.surface.facts import REQUIRED, path

_NAMES = {
    "labproof.client": "Client",
    "labproof.trees": "Tree",
    "labproof.ports": "Gap",
    "labproof.errors": "LabproofError InputError NotFoundError DeniedError UnavailableError",
    "labproof.formats.plans": "read_plan",
    "labproof.runs.client": "Runs",
}
_EXPORTING = (
    "labproof.events",
    "labproof.lab",
    "labproof_landscape",
    "labproof_landscape.virtual",
    "labproof_fuzzer.targets",
)
_BUILT_IN_TYPES = re.compile(r"\b(?:str|bytes|int|float|bool|None)\b")
_PROTOCOL_METHODS = ("__call__", "__aenter__", "__aexit__", "__enter__", "__exit__", "__iter__")
_LANDSCAPE = """
apod:
  devices:
    - deviceType: network/ssh
      name: sample
      host: 127.0.0.1
      credentials: login
      features: {power: "pdu: 1", serial: "consoles: 1"}
infrastructure:
  services:
    - {name: pdu, serviceType: power/pdudaemon, host: 127.0.0.1, pdu: rack}
    - {name: consoles, serviceType: network/tcpserial, host: 127.0.0.1, ports: {1: 7001}}
"""
_CREDENTIALS = "credentials: [{identifier: login, username: user, password: secret}]"


def sample_device():
    """A device with every built-in feature. Nothing connects to it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "credentials.yaml").write_text(_CREDENTIALS)
        (file := Path(folder, "landscape.yaml")).write_text(_LANDSCAPE)
        return import_module("labproof_landscape").load_landscape(file).device("sample")


def names():
    public = dict(_public())
    found = {}
    for name, value in public.items():
        found |= _describe(name, value)
        if isinstance(value, type):
            bases = {n for n, v in public.items() if v is not value and v in value.__mro__}
            found[name] |= {f"is a {base}" for base in bases}
    device = sample_device()
    reached = {f"device.{name}": type(getattr(device, name)) for name in ("ssh", "serial", "power")}
    reached |= {"client.bus": product.named("UserBus"), "client.blobs": product.named("Blobs")}
    for name, kind in reached.items():
        found |= {name: set(), **dict(_members(name, kind))}
    return found


def _public():
    exported = {module: import_module(module).__all__ for module in _EXPORTING}
    for module, names in ({m: text.split() for m, text in _NAMES.items()} | exported).items():
        held = import_module(module)
        yield from ((f"{module}.{n}", getattr(held, n)) for n in names if hasattr(held, n))
    for module in product.modules():
        if module.__name__.startswith("labproof.events."):
            for name, value in vars(module).items():
                if isinstance(value, type) and issubclass(value, BaseModel) and name[0] != "_":
                    yield from [(f"{module.__name__}.{name}", value)] * _belongs(value, module)


def _belongs(model, module):
    """A module offers the models that it defines, and those that it lists in `__all__`."""
    return model.__module__ == module.__name__ or model.__name__ in vars(module).get("__all__", ())


def _describe(name, value):
    if inspect.isfunction(value):
        return dict(_function(name, value))
    if not isinstance(value, type):
        return {name: set()}
    found = {name: set(), **dict(_members(name, value))}
    if issubclass(value, BaseModel):
        for key, field in value.model_fields.items():
            found[path(name, key)] = {REQUIRED} if field.is_required() else set()
    elif dataclasses.is_dataclass(value) or product.is_ours(value.__init__):
        found |= _function(path(name, "__init__"), value)
    return found


def _members(name, kind):
    for owner in filter(product.is_ours, reversed(kind.__mro__)):
        for key in (*vars(owner), *inspect.get_annotations(owner), *_attributes(owner)):
            if key in _PROTOCOL_METHODS or not key.startswith(("_", "model_")):
                member = inspect.getattr_static(kind, key, None)
                if inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
                    yield from _function(path(name, key), getattr(kind, key))
                else:
                    yield path(name, key), set()
    for key in getattr(kind, "__abstractmethods__", ()):
        yield path(name, key, "an override"), {REQUIRED}


def _attributes(kind):
    """What its methods assign to `self`."""
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(kind)))):
        match node:
            case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store()):
                yield node.attr


def _function(name, function):
    signature = inspect.signature(function)
    manner = "awaited" if inspect.iscoroutinefunction(function) else "not awaited"
    returned = [] if isinstance(function, type) else _types(signature.return_annotation)
    yield name, {manner, *(f"gives {kind}" for kind in returned if kind != "None")}
    parameters = [p for p in signature.parameters.values() if p.name != "self"]
    for position, parameter in enumerate(parameters, 1):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield path(name, parameter.kind.description), set()
            continue
        traits = {f"takes {kind}" for kind in _types(parameter.annotation)}
        if parameter.kind != parameter.KEYWORD_ONLY:
            traits.add(f"position {position}")
        if parameter.kind != parameter.POSITIONAL_ONLY:
            traits.add("by name")
        if parameter.default is parameter.empty:
            traits.add(REQUIRED)
        elif isinstance(parameter.default, str | int | float):
            traits.add(f"default {parameter.default!r}")
        yield path(name, parameter.name), traits


def _types(annotation):
    """Only the built-in types in it, since the product's own may be renamed."""
    return _BUILT_IN_TYPES.findall(str(annotation))
