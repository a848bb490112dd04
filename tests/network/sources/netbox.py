"""A stand-in for NetBox's REST API on loopback, and a small site to fill it with."""

import json
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import parse_qs, urlencode, urlsplit

TOKEN = "0123456789abcdef0123456789abcdef01234567"
MAX_PAGE_SIZE = 3


def choice(value):
    return {"value": value, "label": value.title()}


def _slugs(device):
    named = {"site": [device["site"]], "tenant": [device["tenant"]], "tag": device["tags"]}
    return {key: {each["slug"] for each in refs if each} for key, refs in named.items()}


class NetBox:
    def __init__(self):
        self.lists, self.requests = defaultdict(list), []
        self.failures = []
        """The status and headers of the next answers."""
        self.links_to = None

    def add(self, path, *owners, **fields):
        record = {"id": len(self.lists[path]) + 1, **fields}
        self.lists[path].append((record, {str(owner["id"]) for owner in owners}))
        return record

    def device(self, name, role, site="hq", tags=(), tenant=None):
        return self.add(
            "dcim/devices",
            name=name,
            role={"id": 1, "slug": role},
            site={"id": 1, "slug": site, "name": site.upper()},
            device_type={"id": 1, "model": "M1", "manufacturer": {"id": 1, "name": "Acme"}},
            status=choice("active"),
            tags=[{"id": 1, "slug": tag} for tag in tags],
            tenant=tenant and {"id": 1, "slug": tenant},
            virtual_chassis=None,
            config_context={"password": "ContextWord"},
        )

    def part(self, kind, device, name, **fields):
        record = self.add(f"dcim/{kind}s", device, device={"id": device["id"]}, name=name, **fields)
        return {**record, "object_type": f"dcim.{kind.replace('-', '')}", "object_id": record["id"]}

    def port(self, device, name, *addresses, type="1000base-t", **fields):
        port = self.part("interface", device, name, type=choice(type), **fields)
        for address in addresses:
            holder = {"assigned_object_type": "dcim.interface", "assigned_object_id": port["id"]}
            self.add("ipam/ip-addresses", device, address=address, **holder)
        return port

    def cable(self, a, b, **fields):
        owners = [end["device"] for end in (a, b) if "device" in end]
        self.add("dcim/cables", *owners, a_terminations=[a], b_terminations=[b], **fields)

    def answer(self, target, authorization):
        self.requests.append(target)
        if self.failures:
            return *self.failures.pop(0), {"detail": authorization}
        if authorization != f"Token {TOKEN}":
            return 403, {}, {"detail": f"Invalid token {authorization}"}
        url = urlsplit(target)
        query = parse_qs(url.query)
        devices = [_slugs(device) for device, _ in self.lists["dcim/devices"]]
        for key in query.keys() & {"site", "tag", "tenant"}:
            if set(query[key]).difference(*(device[key] for device in devices)):
                return 400, {}, {key: ["Select a valid choice."]}
        records = [
            record
            for record, owners in self.lists[url.path.removeprefix("/api/").rstrip("/")]
            if "device_id" not in query or owners & set(query["device_id"])
            if all(_slugs(record)[k] & set(query[k]) for k in ("site", "tenant") if k in query)
            if "tag" not in query or _slugs(record)["tag"] >= set(query["tag"])
        ]
        start = int(query.get("offset", [0])[0])
        end = start + min(int(query["limit"][0]), MAX_PAGE_SIZE)
        link = f"{self.links_to or self.url}{url.path}?{urlencode(query | {'offset': end}, True)}"
        page = {"count": len(records), "next": link if end < len(records) else None}
        return 200, {}, page | {"previous": None, "results": records[start:end]}

    @contextmanager
    def serving(self):
        netbox = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, headers, body = netbox.answer(self.path, self.headers["Authorization"])
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def log_message(self, *_):
                pass

        with HTTPServer(("127.0.0.1", 0), Handler) as server:
            self.url = f"http://127.0.0.1:{server.server_port}"
            Thread(target=server.serve_forever, args=(0.01,)).start()
            try:
                yield self
            finally:
                server.shutdown()


def site():
    """A host reaches its switch through two panels, whose rear ports are one trunk."""
    box, users = NetBox(), {"id": 5, "vid": 10, "name": "Users"}
    switch, router = box.device("sw 1", "access-switch"), box.device("edge", "router")
    host, pdu = box.device(None, "appliance"), box.device("pdu", "pdu")
    box.port(box.device("edge", "router", "branch"), "lo0", "10.9.9.9/32", type="virtual")

    trunk = {"mode": choice("tagged"), "tagged_vlans": [users]}
    lags = [box.port(each, "Po1", type="lag", **trunk) for each in (switch, router)]
    for n in (1, 2):
        box.cable(*(box.port(lag["device"], f"Gi0/{n}", lag=lag) for lag in lags), type="smf")
    access = {"mode": choice("access"), "untagged_vlan": users}
    box.port(router, "Po1.10", "10.0.10.1/24", type="virtual", parent=lags[1], **access)
    blue = {"id": 1, "name": "Blue VRF", "rd": "free text"}
    wan = box.port(router, "wan 0", "192.0.2.1/30", vrf=blue, description="password DescWord")
    box.cable(wan, {"object_type": "circuits.circuittermination", "object_id": 1})

    near, far = box.device("PP:MDF", "patch-panel"), box.device("PP:IDF", "patch-panel")
    rears = [box.part("rear-port", panel, "MPO", positions=2) for panel in (near, far)]
    box.cable(*rears)
    for n in (1, 2):
        old = box.part("front-port", near, f"Port {n}", rear_port=rears[0], rear_port_position=n)
        mapping = {"position": 1, "rear_port": rears[1]["id"], "rear_port_position": n}
        new = box.part("front-port", far, f"Port {n}", rear_ports=[mapping])
    box.cable(box.port(switch, "Gi0/3", **access), old)
    box.cable(box.port(host, "eth0", "10.0.10.5/24", mac_address="00:11:22:AA:BB:CC"), new)

    outlets = [box.part("power-outlet", pdu, f"Outlet {n}") for n in (10, 2)]
    box.cable(box.part("power-port", switch, "PSU", allocated_draw=90), outlets[0])
    box.add("ipam/ip-addresses", address="10.0.10.99/24", assigned_object_id=None)
    return box
