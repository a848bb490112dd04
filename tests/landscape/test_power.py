import asyncio
import base64
import hashlib
import json
import os
import socket
import ssl
import threading
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from labproof.errors import SourceError
from labproof_landscape import DeviceError, DeviceTimeoutError
from labproof_landscape.power.command import state_in
from tests.landscape.hardware import is_running, program, running
from tests.support.net import free_port, is_listening
from tests.support.waiting import eventually

ADMIN = {"identifier": "admin", "category": "basic", "username": "admin", "password": "s3cret"}


@pytest.fixture
def outlet(load):
    def outlet(kind, port=3, login=ADMIN, **settings):
        service = {"serviceType": kind, "name": "pdu", "cycleDelay": 0, "credential": "admin"}
        device = {
            "deviceType": "network/ssh",
            "host": "127.0.0.1",
            "features": {"power": {"pdu": port}},
        }
        service |= {"host": "127.0.0.1", **settings, "port": settings.get("at")}
        return load(device, services=[service], credentials=[login]).devices[0].power

    return outlet


async def states(power):
    await power.off()
    off = await power.status()
    await power.cycle()
    return off, await power.status()


async def test_commands_switch_and_read(outlet, tmp_path):
    commands = {"on": "echo on >>{port}", "off": "echo off >>{port}", "status": "tail -n1 {port}"}
    power = outlet("power/command", "010", commands=commands)
    assert await power.status() == "unknown"
    assert await states(power) == ("off", "on")
    assert (tmp_path / "010").read_text() == "off\noff\non\n"


async def test_a_command_that_fails_or_hangs(outlet, tmp_path):
    commands = {"on": "echo no relay >&2; exit 4", "off": "sleep 60 & echo $! >pid; wait"}
    power = outlet("power/command", commands=commands)
    with pytest.raises(DeviceError, match=r"cannot be switched on: .* 4: no relay"):
        await power.on()
    with pytest.raises(DeviceTimeoutError):
        await power.off(timeout=0.5)
    await eventually(lambda: not is_running((tmp_path / "pid").read_text()))


async def test_a_cycle_that_is_stopped_leaves_the_device_on(outlet, tmp_path):
    power = outlet("power/command", commands={"on": "touch on", "off": "touch off"}, cycleDelay=60)
    cycling = asyncio.create_task(power.cycle())
    await eventually((tmp_path / "off").exists)
    cycling.cancel()
    await asyncio.wait([cycling])
    assert (tmp_path / "on").exists()


async def test_a_cycle_that_is_stopped_while_it_switches_on_leaves_it_on(outlet, tmp_path):
    slow_once = "test -e tried || { touch tried; sleep 60; }; touch on"
    power = outlet("power/command", commands={"on": slow_once, "off": "true"})
    cycling = asyncio.create_task(power.cycle())
    await eventually((tmp_path / "tried").exists)
    cycling.cancel()
    await asyncio.wait([cycling])
    assert (tmp_path / "on").exists()


@pytest.mark.parametrize("operation", ["off", "cycle"])
@pytest.mark.parametrize(
    ("status", "problem"),
    [("echo on", "is still on"), ("echo eh", "is still unknown"), ("exit 3", "cannot be read")],
)
async def test_an_outlet_that_is_not_seen_to_switch(outlet, tmp_path, operation, status, problem):
    commands = {"on": "touch on", "off": "true", "status": status}
    with pytest.raises(DeviceError, match=f"told to switch off, its status {problem}"):
        await getattr(outlet("power/command", commands=commands, settleTime=0), operation)()
    assert (tmp_path / "on").exists() == (operation == "cycle")


async def test_an_outlet_that_takes_a_while(outlet):
    commands = {"on": "true", "off": "true", "status": "test -e asked && echo off; touch asked"}
    power = outlet("power/command", commands=commands)
    await power.off()
    assert await power.status() == "off"


async def test_a_switch_that_repeats_its_password_is_masked(outlet):
    commands = {"on": "echo bad $POWER_PASSWORD; exit 1", "off": "true"}
    with pytest.raises(DeviceError, match=r"bad \*{6}$"):
        await outlet("power/command", commands=commands).on()


@pytest.mark.parametrize(
    ("output", "state"),
    [
        ("Chassis Power is on", "on"),
        ("OFF", "off"),
        ("0", "off"),
        ("on/off", "unknown"),
        ("", "unknown"),
        ("outlet 3 is not on", "unknown"),
    ],
)
def test_reading_a_state(output, state):
    assert state_in(output) == state


async def test_pdudaemon_switches_and_its_state_is_unknown(outlet, tmp_path):
    port, ledger = free_port(), tmp_path / "ledger"
    commands = {f"cmd_{word}": f"echo {word} %d >> {ledger}" for word in ("on", "off")}
    daemon = {"hostname": "127.0.0.1", "port": port, "listener": "http"}
    config = {"daemon": daemon, "pdus": {"rack": {"driver": "localcmdline", **commands}}}
    (tmp_path / "pdu.conf").write_text(json.dumps(config))
    with running([program("pdudaemon"), "-c", tmp_path / "pdu.conf"], lambda: is_listening(port)):
        assert await states(outlet("power/pdudaemon", at=port, pdu="rack")) == ("unknown",) * 2
        assert ledger.read_text() == "off 3\noff 3\non 3\n"
        with pytest.raises(DeviceError, match="pdudaemon refuses other 3"):
            await outlet("power/pdudaemon", at=port, pdu="other").on()
    with pytest.raises(DeviceError, match="does not answer"):
        await outlet("power/pdudaemon", at=port, pdu="rack").on()


V3 = {"identifier": "admin", "username": "lab", "password": "auth-words", "privacy": "priv-words"}


@pytest.mark.parametrize("version", [1, "2c", 3])
async def test_an_snmp_pdu(outlet, tmp_path, version):
    """A real SNMP agent, which holds outlet 3 of an APC's outlet table."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    config, log = tmp_path / "pdu.conf", tmp_path / "snmpd.log"
    config.write_text(
        "rwcommunity s3cret 127.0.0.1\noverride -rw .1.3.6.1.4.1.318.1.1.4.4.2.1.3.3 integer 1\n"
        "createUser lab SHA-256 auth-words AES priv-words\nrwuser lab priv\n"
    )
    log.touch()
    modules = "override,vacm_conf,usmConf"
    command = [program("snmpd"), "-f", "-C", "-c", config, "-Lf", log, "-I", modules]
    environment = {**os.environ, "MIBS": "", "SNMP_PERSISTENT_DIR": str(tmp_path / "state")}
    with running(
        [*command, f"udp:127.0.0.1:{port}"], lambda: "version" in log.read_text(), env=environment
    ):
        settings = {"at": port, "model": "apc", "version": version}
        if version == 3:
            settings |= {"authProtocol": "sha256", "login": V3}
            wrong = outlet("power/snmp", **settings | {"login": V3 | {"password": "other-words"}})
            with pytest.raises(DeviceError, match="check the credential's username"):
                await wrong.off()
        assert await states(outlet("power/snmp", **settings)) == ("off", "on")
        absent = outlet("power/snmp", 4, **settings)
        assert await absent.status() == "unknown"
        with pytest.raises(DeviceError, match="refuses"):
            await absent.on()


class WebSwitch(BaseHTTPRequestHandler):
    """A Digital Loggers switch, after the vendor's REST and HTTP examples."""

    def do_GET(self):
        outlets, (path, _, query) = self.server.outlets, self.path.partition("?")
        if path.startswith("/restapi/"):
            return self.rest()
        basic = "Basic " + base64.b64encode(b"admin:s3cret").decode()
        if self.server.has_rest or self.headers["Authorization"] != basic:
            return self.answer(401)
        if path == "/outlet":
            number, _, state = query.partition("=")
            outlets[int(number) - 1] = state == "ON"
        bits = sum(on << index for index, on in enumerate(outlets))
        return self.answer(200, f"<html><!-- state={bits:02x} lock=00 --></html>", "text/html")

    def rest(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if not self.server.has_rest:
            return self.answer(404)
        if not self.digest_is_right():
            return self.answer(401)
        index = int(self.path.split("/")[4])
        if self.command == "GET":
            return self.answer(200, json.dumps(self.server.outlets[index]))
        if not self.headers["X-CSRF"]:
            return self.answer(403)
        self.server.outlets[index] = body == b"value=true"
        return self.answer(204)

    do_PUT = rest

    def digest_is_right(self):
        def md5(*parts):
            return hashlib.md5(":".join(parts).encode()).hexdigest()

        items = urllib.request.parse_http_list((self.headers["Authorization"] or "")[7:])
        said = urllib.request.parse_keqv_list(items)
        return said and said["response"] == md5(
            md5("admin", "DLI", "s3cret"),
            "n",
            said["nc"],
            said["cnonce"],
            "auth",
            md5(self.command, self.path),
        )

    def answer(self, status, body="", kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("WWW-Authenticate", 'Digest realm="DLI", nonce="n", qop="auth"')
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def web_switch(has_rest, handler=WebSwitch, certificate=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.has_rest, server.outlets = has_rest, [False] * 8
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.mark.parametrize("has_rest", [True, False], ids=["rest", "legacy"])
async def test_a_digital_loggers_switch(outlet, has_rest):
    with web_switch(has_rest) as switch:
        assert await states(outlet("power/dli", at=switch.server_port)) == ("off", "on")
        assert [number for number, on in enumerate(switch.outlets, 1) if on] == [3]
        refused = outlet("power/dli", at=switch.server_port, login=ADMIN | {"password": "wrong"})
        assert await refused.status() == "unknown"
        with pytest.raises(DeviceError, match="refuses the login"):
            await refused.off()


class RedirectingSwitch(WebSwitch):
    def do_GET(self):
        self.send_response(302)
        self.send_header("Location", "/login.htm")
        self.end_headers()

    do_PUT = do_GET


async def test_a_redirect_switches_nothing(outlet):
    with (
        web_switch(False, RedirectingSwitch) as switch,
        pytest.raises(DeviceError, match="redirects to /login"),
    ):
        await outlet("power/dli", at=switch.server_port).off()


async def test_a_switch_with_a_certificate_of_its_own(outlet, tmp_path):
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "own.pem")
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    with web_switch(True, certificate=certificate) as switch:
        host = f"https://127.0.0.1:{switch.server_port}"
        for trust in ({"caFile": "ca.pem"}, {"caFile": "own.pem"}, {"verify": False}):
            assert await outlet("power/dli", host=host, **trust).read() == "off"
        for trust in ({}, {"caFile": "other.pem"}):
            with pytest.raises(DeviceError, match=r"not trusted.*caFile"):
                await outlet("power/dli", host=host, **trust).on()
    for name, problem in (("landscape.yaml", "no certificate"), ("none.pem", "none.pem")):
        with pytest.raises(SourceError, match=problem):
            outlet("power/dli", host=host, caFile=name)
