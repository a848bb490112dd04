"""Small random networks, and a search that follows every frame through their documents.

It shares no code with the model: it reads the plain documents and floods from one interface at a
time, with or without one failed part.
"""

from itertools import count

from tests.network.inventory.builder import access, cable, device, document, port, trunk

VLANS = (10, 20, 30)


class RandomNetwork:
    """One router named `edge`, switches of which some route, hosts of which some are bonded.

    With `crosses_vlans`, some links join one VLAN to another.
    """

    def __init__(self, rng, crosses_vlans=True):
        self.crosses_vlans = crosses_vlans
        self.rng = rng
        self.numbers = count(1)
        self.documents = [document("pdu", name, outlets=200) for name in ("pdu-a", "pdu-b")]
        self.switches = [self._switch(f"sw{n}") for n in range(rng.randint(2, 5))]
        for index, switch in enumerate(self.switches[1:], 1):
            self._trunk(switch, rng.choice(self.switches[:index]))
        for _ in range(rng.randint(0, 4)):
            self._trunk(*rng.sample(self.switches, 2))
        self._edge()
        for number in range(rng.randint(3, 7)):
            self._host(f"host{number}")

    def _add(self, name, kind, **spec):
        pdus = self.rng.sample(["pdu-a", "pdu-b"], self.rng.choice([0, 0, 1, 2]))
        if pdus:
            spec["power"] = {"inputs": [f"{pdu}:{next(self.numbers)}" for pdu in pdus]}
        self.documents.append(device(name, kind=kind, **spec))
        return self.documents[-1]

    def _port(self, owner, **fields):
        name = f"p{next(self.numbers)}"
        owner["spec"]["interfaces"].append(port(name, enabled=self.rng.random() > 0.03, **fields))
        return f"{owner['metadata']['name']}:{name}"

    def _vlan_interface(self, owner, parent, vlan, **fields):
        address = [f"10.{vlan}.0.{next(self.numbers)}/24"]
        owner["spec"]["interfaces"].append(
            port(
                f"{parent}.{vlan}",
                type="vlan",
                parent=parent,
                vlan=access(vlan),
                ipv4=address,
                **fields,
            )
        )

    def _some_vlans(self):
        return sorted(self.rng.sample(VLANS, self.rng.choice([1, 2, 3, 3, 3])))

    def _random_trunk(self):
        return trunk(*self._some_vlans(), native=self.rng.choice([None, None, None, *VLANS]))

    def _switch(self, name):
        routes = self.rng.random() < 0.3
        forwarding = {"ipv4": routes, "ipv6": False}
        switch = self._add(
            name, "switch", forwarding=forwarding, vrfs=[{"name": "red", "rd": "1:1"}]
        )
        member = self._port(switch, vlan=access(10)).split(":")[1]
        switch["spec"]["interfaces"].append(port("br", type="bridge", members=[member]))
        for vlan in self._some_vlans() if routes else ():
            self._vlan_interface(switch, "br", vlan, **self.rng.choice([{}, {}, {"vrf": "red"}]))
        return switch

    def _trunk(self, a, b):
        near = self._random_trunk()
        far = near if self.rng.random() < 0.8 else self._random_trunk()
        if not self.crosses_vlans:
            far = {**near, "trunk_vlans": far["trunk_vlans"]}
        self.documents.append(cable(self._port(a, vlan=near), self._port(b, vlan=dict(far))))

    def _edge(self):
        edge = self._add("edge", "router", forwarding={"ipv4": True, "ipv6": False})
        for _ in range(self.rng.randint(1, 2)):
            vlans = self._some_vlans()
            own = self._port(edge, vlan=trunk(*vlans))
            for vlan in vlans:
                self._vlan_interface(edge, own.split(":")[1], vlan)
            far = self._port(self.rng.choice(self.switches), vlan=trunk(*vlans))
            self.documents.append(cable(own, far))

    def _host(self, name):
        host, vlan = self._add(name, "server"), self.rng.choice(VLANS)
        members = [self._port(host) for _ in range(self.rng.choice([1, 1, 2]))]
        for member in members:
            plugged_into = (
                self.rng.choice(VLANS) if self.crosses_vlans and self.rng.random() < 0.1 else vlan
            )
            far = self._port(self.rng.choice(self.switches), vlan=access(plugged_into))
            self.documents.append(cable(member, far))
        names = [member.split(":")[1] for member in members]
        address = [f"10.{vlan}.0.{next(self.numbers)}/24"]
        host["spec"]["interfaces"].append(port("bond", type="lag", members=names, ipv4=address))


class Search:
    """Interfaces are `(device, name)`."""

    def __init__(self, documents, failed=None):
        self.devices = {
            each["metadata"]["name"]: each
            for each in documents
            if "interfaces" in each["spec"] and not _is_dead(each, failed)
        }
        self.interfaces = {
            (name, interface["name"]): interface
            for name, each in self.devices.items()
            for interface in each["spec"]["interfaces"]
            if interface.get("enabled", True)
        }
        self.addressed = [key for key, interface in self.interfaces.items() if "ipv4" in interface]
        self.far_end = {}
        for each in documents:
            if each["kind"] == "cable" and each["metadata"]["name"] != failed:
                a, b = (tuple(end.split(":")) for end in each["spec"]["endpoints"])
                if a in self.interfaces and b in self.interfaces:
                    self.far_end.update({a: b, b: a})

    def reached_from(self, start):
        reached = [start] if start in self.interfaces else []
        for sender in reached:
            if sender == start or self._forwards(sender):
                onward = [*self.neighbours(sender), *self._same_table(sender)]
                reached.extend(each for each in dict.fromkeys(onward) if each not in reached)
        return set(reached)

    def reaches_edge(self, start):
        return any(name == "edge" for name, _ in self.reached_from(start))

    def _forwards(self, key):
        return self.devices[key[0]]["spec"].get("forwarding", {}).get("ipv4", False)

    def _same_table(self, key):
        vrf = self.interfaces[key].get("vrf")
        own = (each for each in self.addressed if each[0] == key[0] and self._forwards(key))
        return [each for each in own if self.interfaces[each].get("vrf") == vrf]

    def neighbours(self, key):
        def subnet(each):
            return self.interfaces[each]["ipv4"][0].split(".")[1]

        return [each for each in self._hearers(key) if subnet(each) == subnet(key)]

    def _hearers(self, key):
        name, interface = key[0], self.interfaces[key]
        heard, flooded = set(), set()
        if interface["type"] == "lag":
            for member in interface["members"]:
                self._send((name, member), None, heard, flooded)
        elif interface["parent"] == "br":
            self._flood(name, interface["vlan"]["access_vlan"], heard, flooded)
        else:
            self._send(
                (name, interface["parent"]), interface["vlan"]["access_vlan"], heard, flooded
            )
        return heard & set(self.addressed)

    def _send(self, key, tag, heard, flooded):
        if key not in self.far_end:
            return
        name, port_name = far = self.far_end[key]
        if self.devices[name]["kind"] != "switch":
            heard.add((name, f"{port_name}.{tag}" if tag else "bond"))
            return
        for vlan, wire_tag in _tags(self.interfaces[far]["vlan"]).items():
            if wire_tag == tag:
                self._flood(name, vlan, heard, flooded)

    def _flood(self, switch, vlan, heard, flooded):
        if (switch, vlan) in flooded:
            return
        flooded.add((switch, vlan))
        heard.add((switch, f"br.{vlan}"))
        for key, interface in self.interfaces.items():
            if key[0] == switch and interface["type"] == "ethernet":
                tags = _tags(interface["vlan"])
                if vlan in tags:
                    self._send(key, tags[vlan], heard, flooded)


def _tags(config):
    """For each VLAN of a port, its tag on the wire."""
    untagged = config.get("access_vlan") or config.get("native_vlan")
    return {vlan: vlan for vlan in config.get("trunk_vlans", ())} | (
        {untagged: None} if untagged else {}
    )


def _is_dead(each, failed):
    pdus = {cord.split(":")[0] for cord in each["spec"].get("power", {}).get("inputs", ())}
    return each["metadata"]["name"] == failed or pdus == {failed}
