"""One node as one device."""

import json
import posixpath

from ..configs.daemons import stopped_daemons
from ..configs.device import read_configuration
from ..configs.text import decode_configuration
from ..drafts import Draft, LineIn, Stated, Text
from ..labels import UNSUPPORTED
from ..secrets import REMOVED
from .kinds import BRIDGES, LINUX, PLATFORMS, port_name
from .links import End
from .linux import Machine
from .topology import Node, Setting, Topology

_FRR_CONF, _DAEMONS = "/etc/frr/frr.conf", "/etc/frr/daemons"
_READ = ("kind", "group", "binds", "exec", "sysctls", "startup-config")
_NO_EFFECT_ON_TRAFFIC = (
    *("image", "image-pull-policy", "license", "labels", "position", "ports", "publish", "dns"),
    *("mgmt-ipv4", "mgmt-ipv6", "mgmt_ipv4", "mgmt_ipv6", "memory", "cpu", "cpu-set", "shm-size"),
    *("startup-delay", "restart-policy", "auto-remove", "healthcheck", "certificate", "aliases"),
    *("runtime", "type", "enforce-startup-config", "credentials", "wait-for"),
)


def read_node(topology: Topology, node: Node, ends: list[End]) -> Draft:
    return _NodeReader(topology, node, ends).device()


class _NodeReader:
    def __init__(self, topology: Topology, node: Node, ends: list[End]) -> None:
        self._topology, self._node = topology, node
        self._ends = {port_name(node.kind, end.interface): end for end in ends}
        self._line = topology.line(node.layers[-1])
        self._listed: list[Text] = []
        self._binds: dict[str, Setting] = {}
        for bind in topology.listed(node, "binds"):
            source, _, target = bind.value.partition(":")
            self._binds[posixpath.normpath(target.partition(":")[0])] = bind._replace(value=source)

    def device(self) -> Draft:
        node, topology = self._node, self._topology
        draft = self._configured() or self._unconfigured()
        mode = node.setting("network-mode")
        machine = Machine(draft, is_managed=not (mode and mode.value == "none"))
        for name, end in self._ends.items():
            machine.plug(name, end, is_linux=node.kind == LINUX)
        for stated in node.stated("sysctls"):
            for key in topology.shaped(stated, dict).value:
                value = topology.child(stated, key, str)
                machine.run(f"sysctl {key}={value.value}", topology.line(value))
        for command in topology.listed(node, "exec"):
            # On another kind, the shell's interfaces are not those that the configuration names.
            machine.run(command.value, topology.line(command), is_linux=node.kind == LINUX)
        if node.kind == LINUX:
            machine.settle_forwarding(self._line)
        self._list_the_rest()
        spec = machine.spec
        spec["configuration"]["not_understood"] += [*machine.listed, *self._listed]
        metadata = draft.metadata | {"name": node.name}
        return draft._replace(kind=machine.kind, metadata=metadata, spec=spec)

    def _configured(self) -> Draft | None:
        node, platform = self._node, PLATFORMS.get(self._node.kind)
        if node.kind == LINUX:
            return self._frr()
        if platform is None:
            return None
        if (startup := self._startup()) is None:
            entry = f"with no startup-config, this is taken to have the defaults of {platform}"
            self._listed.append(Text(entry, self._line))
            file, text = self._topology.file, ""
        elif "\n" in startup.value:
            file, text = self._topology.file, "\n" * self._topology.line(startup) + startup.value
        else:
            file, text = self._file(startup)
        draft = read_configuration(file, text, platform, self._ends)
        return draft._replace(line=draft.line or self._line)

    def _startup(self) -> Setting | None:
        startup = self._node.setting("startup-config")
        return startup and self._topology.shaped(startup, str)

    def _frr(self) -> Draft | None:
        if folder := self._binds.pop("/etc/frr", None):
            for target in (_FRR_CONF, _DAEMONS):
                source = posixpath.join(folder.value, posixpath.basename(target))
                self._binds.setdefault(target, folder._replace(value=source))
        if (bound := self._binds.pop(_FRR_CONF, None)) is None:
            return None
        draft = read_configuration(*self._file(bound), "frr", self._ends)
        if (image := self._node.setting("image")) and "frr" not in str(image.value).lower():
            entry = f"the image {str(image.value).partition(':')[0]} is taken to run FRR"
            self._listed.append(Text(entry, self._topology.line(image)))
        if daemons := self._binds.pop(_DAEMONS, None):
            self._listed += stopped_daemons(draft, *self._file(daemons))
        elif "routing" in draft.spec:
            entry = f"nothing is bound to {_DAEMONS}, so the image is taken to start the daemons"
            self._listed.append(Text(entry, self._line))
        return draft

    def _unconfigured(self) -> Draft:
        kind, metadata = self._node.kind, {}
        interfaces = [Stated(e.line, name=name, type="ethernet") for name, e in self._ends.items()]
        if not interfaces:
            interfaces.append(Stated(self._line, name="lo", type="loopback"))
        spec = Stated(interfaces=interfaces, configuration=Stated(not_understood=[]))
        if kind != LINUX and kind not in BRIDGES:
            metadata["labels"] = {UNSUPPORTED: kind}
            entry = f"unsupported: of a {kind} node, only the cables are read"
            self._listed.append(Text(entry, self._line))
        device = "server" if kind == LINUX else "switch" if kind in BRIDGES else "router"
        return Draft(self._topology.file, device, metadata, spec, self._line)

    def _file(self, named: Setting) -> tuple[str, str]:
        topology = self._topology
        if (path := topology.path_of(self._node, named.value)) is None:
            problem = "only files in the topology's folder are read; give a plain path from there"
            raise topology.error(named, problem)
        if (data := topology.read(path)) is None:
            raise topology.error(named, f"the topology's folder has no file {path}")
        return path, decode_configuration(data, path)

    def _list_the_rest(self) -> None:
        node, topology = self._node, self._topology
        for target, bind in self._binds.items():
            self._unread(f"binds > {target}", topology.line(bind), self._content(bind.value))
        if node.kind not in PLATFORMS and (startup := self._startup()):
            self._unread("startup-config", topology.line(startup), self._content(startup.value))
        keys = {key for layer in node.layers for key in layer.value}
        for key in sorted(keys.difference(_READ, _NO_EFFECT_ON_TRAFFIC)):
            stated = node.stated(key)
            if stated and (key, stated[-1].value) != ("network-mode", "none"):
                values = json.dumps([each.value for each in stated], sort_keys=True)
                self._unread(key, topology.line(stated[-1]), values)

    def _content(self, written: str) -> str:
        path = None if "\n" in written else self._topology.path_of(self._node, written)
        data = self._topology.read(path) if path else None
        return written + (data or b"").replace(b"\r\n", b"\n").hex()

    def _unread(self, what: str, line: LineIn, content: str) -> None:
        """The content is treated as a secret: it is never written, and a review sees it change."""
        self._listed.append(Text(f"{what}: {REMOVED}", line, content))
