"""Command lines: FRR's real vtysh over SSH and a console, and the switches that fakenos plays."""

import asyncio

import pytest

from labproof.errors import InputError
from labproof_landscape import DeviceError, DeviceTimeoutError, LinkLostError, Result
from labproof_landscape.masking import Masker
from tests.support.logins import as_user_with, frr_router, scripted_server
from tests.support.sshd import Sshd
from tests.support.switches import on_a_console, simulated_switch


@pytest.fixture
def router(tmp_path_factory):
    with frr_router(tmp_path_factory.mktemp("frr")) as server:
        yield server


@pytest.fixture(params=["ssh", "console"])
async def frr(request, router, load):
    if request.param == "ssh":
        yield load(router.device(platform="frr", terminal=True)).device("dut-1")
        return
    login = router.folder / "login"
    with on_a_console([*as_user_with(router.folder, login), login]) as port:
        lab = load({"deviceType": "serial/console", "name": "r", "port": port, "platform": "frr"})
        yield lab.device("r")
        await lab.close()


async def test_commands_and_configuration_on_vtysh(frr):
    run = frr.capability("commands").run_cmd
    shown = await run("show version")
    assert (shown.exit_code, shown.text.split()[0], shown.truncated) == (0, "FRRouting", False)
    assert not shown.text.rstrip().endswith("#") and "\r" not in shown.text
    rejected = await run("show nonsense\nshow version")
    assert (rejected.exit_code, rejected.text) == (1, "% Unknown command: show nonsense\n")
    assert (await run("show ip bgp")).exit_code == 1  # bgpd is not running
    assert (await run("configure terminal")).exit_code == 0
    assert (await run("show version")).exit_code == 0

    pushed = await frr.cli.configure(
        ["ip route 10.9.0.0/16 blackhole", "hostname edge", "bad", "x"]
    )
    assert pushed.exit_code == 1
    assert {"+ip route 10.9.0.0/16 blackhole", "+hostname edge"} <= set(pushed.text.splitlines())
    assert pushed.stderr == b"line 3: % Unknown command: bad\n"
    undone = await frr.cli.configure("no ip route 10.9.0.0/16 blackhole\nend\n")
    assert (undone.exit_code, undone.text) == (0, "-ip route 10.9.0.0/16 blackhole\n")


async def test_what_is_typed_stays_text_and_secrets_stay_out(router, load):
    device = load(router.device(platform="frr", terminal=True)).device("dut-1")
    long = "why? " + "x" * 700
    assert (await device.ssh.run_cmd(long)).text == f"% Unknown command: {long}\n"
    together = await asyncio.gather(*(device.ssh.run_cmd(f"bad {n}") for n in range(20)))
    assert [int(result.text.split()[-1]) for result in together] == list(range(20))
    with pytest.raises(InputError, match="line 2"):
        await device.ssh.run_cmd("show version\nshow\x1a")

    pushed = await device.cli.configure("password hunter22\nbad password hunter23")
    assert (pushed.text, pushed.out.masked) == ("+password ********\n", True)
    assert b"hunter" not in pushed.stderr
    late = await device.cli.configure("end\nshow version")
    assert (late.exit_code, late.stderr[:19]) == (1, b"line 2 was not sent")


async def test_vtysh_gives_its_own_status_on_an_exec_channel(router, load):
    wrapped = router.folder / "login"
    refusal = 'case "$2" in *odd) echo Not today; exit 1;; esac\nexec '
    wrapped.write_text(wrapped.read_text().replace("exec ", refusal))
    run = load(router.device(platform="frr")).device("dut-1").ssh.run_cmd
    assert (await run("show odd")).exit_code == 1
    assert (await run("show version")).exit_code == 0
    assert (await run("configure\nno ip route 10.4.0.0/16 blackhole")).exit_code == 1


async def test_a_forced_vtysh_is_typed_at(router, load, tmp_path):
    prefix, forced = as_user_with(router.folder, "/bin/sh"), router.folder / "login"
    with Sshd(tmp_path / "forced", prefix=prefix, options={"ForceCommand": forced}) as server:
        refused = await load(server.device(platform="frr")).device("dut-1").ssh.run_cmd("bad")
        assert (refused.exit_code, refused.text) == (1, "% Unknown command: bad\n")


async def test_configuration_that_frr_answers_in_unknown_words_is_no_success(load, tmp_path):
    mode = b"sw(config)#"
    answers = {
        b"enable": [b"sw#"],
        b"show running-config": [b"hostname sw\r\n", b"sw#"],
        b"configure terminal": [mode],
        b"remark": [b"The route-map 'a' does not exist.\r\n", mode],
        b"do show x": [b"anything\r\n", mode],
        b"refused": [b"Configuring VLs over the backbone is not allowed\r\n", mode],
        b"end": [b"sw#"],
    }
    server, entry, heard = await scripted(tmp_path / "switch", answers)
    async with server:
        lab = load(entry | {"platform": "frr", "terminal": True})
        device, result = lab.device("dut-1"), Result(Masker())
        assert (await device.cli.configure("remark\ndo show x")).exit_code == 0
        with pytest.raises(DeviceError, match="not allowed', which may be a refusal"):
            await device.cli.configure("refused\nnext", into=result)
        with pytest.raises(DeviceError, match="may be a refusal"):
            await device.ssh.run_cmd("configure terminal\nrefused\nnext")
        await lab.close()
    assert (result.exit_code, result.truncated, b"next" in heard) == (None, False, False)


@pytest.mark.parametrize(
    ("platform", "start", "end"),
    [
        ("ios", "banner motd ^C", "^C"),
        ("nxos", "banner motd @Hi", "bye@"),
        ("eos", "banner login", "EOF"),
    ],
)
async def test_a_banner_of_several_lines(load, tmp_path, platform, start, end):
    mode = b"sw(config)#"
    answers = {
        b"enable": [b"sw#"],
        b"show running-config": [b"hostname sw\r\n", b"sw#"],
        b"configure terminal": [mode],
        start.encode(): [b"Enter TEXT message.\r\n", b"> " * (platform == "nxos")],
        end.encode(): [mode],
        b"end": [b"sw#"],
    }
    text = ["% Lost?", "", "sw#"]
    server, entry, heard = await scripted(tmp_path / "switch", answers)
    async with server:
        lab = load(entry | {"platform": platform})
        configure = lab.device("dut-1").cli.configure
        with pytest.raises(InputError, match="banner on line 2 has no closing"):
            await configure(["a", start, *text])
        assert (await configure([start, *text, end, "next"], timeout=20)).exit_code == 0
        assert heard[-8:-2] == [line.encode() for line in (start, *text, end, "next")]
        answers[start.encode()] = [b"% Invalid input\r\n", mode]
        assert (await configure([start, "reload", end])).exit_code == 1
        await lab.close()
    assert b"reload" not in heard


async def test_a_session_that_ends_gives_no_exit_code_and_is_replaced(router, load):
    ssh = load(router.device(platform="frr", terminal=True)).device("dut-1").ssh
    result = Result(Masker())
    with pytest.raises(LinkLostError):
        await ssh.run_cmd("exit", into=result)
    assert (result.exit_code, result.truncated) == (None, True)
    assert (await ssh.run_cmd("show version")).exit_code == 0


async def test_a_login_that_starts_a_unix_shell(router, load, tmp_path):
    login = router.folder / "login"
    vtysh = str(login)
    with Sshd(tmp_path / "unix", prefix=as_user_with(router.folder, "/bin/sh")) as server:
        lab = load(
            server.device("a", platform="frr"), server.device("b", platform="frr", startCli=vtysh)
        )
        assert (await lab.device("a").ssh.run_cmd("exit 7")).exit_code == 7
        assert (await lab.device("a").ssh.run_cmd("echo Error: none")).exit_code == 0
        with pytest.raises(DeviceError, match="set startCli"):
            await lab.device("a").cli.configure("hostname x")
        assert "FRRouting" in (await lab.device("b").ssh.run_cmd("show version")).text


@pytest.mark.parametrize(
    ("platform", "command", "first_word"),
    [
        ("cisco_ios", "show version", "Cisco"),
        ("cisco_nxos", "show vlan", "VLAN"),
        ("arista_eos", "show vlan", "VLAN"),
        ("juniper_junos", "show ospf neighbor", "Address"),
    ],
)
async def test_a_switch_that_takes_no_exec_channel(load, tmp_path, platform, command, first_word):
    with simulated_switch(tmp_path, platform) as entry:
        lab = load(entry)
        shown = await lab.device("sw1").ssh.run_cmd(command)
        assert (shown.exit_code, shown.text.split()[0]) == (0, first_word)
        assert (await lab.device("sw1").ssh.run_cmd("show x")).exit_code == 1
        await lab.close()


async def scripted(folder, answers, greeting=b"A banner that ends as a prompt does\r\n####"):
    """A terminal that answers each line with pieces of output, a moment apart."""
    heard = []

    async def serve(process):
        process.stdout.write(greeting + b"\r\nsw>")
        line, prompt = b"", b"sw>"
        while key := await process.stdin.read(1):
            if key != b"\r":
                line += key
                process.stdout.write(b"" if prompt == b"Password: " else key)
                continue
            heard.append(line)
            *pieces, prompt = answers.get(line, [prompt])
            for piece in (b"\r\n", *pieces, prompt):
                if isinstance(piece, float):
                    await asyncio.sleep(piece)
                    continue
                process.stdout.write(piece)
                if piece.endswith(b"--More-- "):
                    await process.stdin.read(1)
            line = b""

    server, entry = await scripted_server(folder, serve)
    entry["credentials"][0]["enable"] = "enable-secret"
    return server, entry | {"platform": "ios"}, heard


ANSWERS = {
    b"enable": [b"Password: "],
    b"enable-secret": [b"sw#"],
    b"paged": [b"one\r\n --More-- ", b"\b" * 9 + b" " * 9 + b"\b" * 9 + b"two\r\n", b"sw#"],
    b"logged": [b"done\r\nsw#\r\n*Mar  1 00:01:02: %SYS-5-CONFIG_I: Configured\r\n"],
    b"pausing": [b"router#", 0.6, b" is a prompt\r\n", b"sw#"],
    b"reload": [b"Proceed with reload? [confirm]"],
    b"y": [b"sw#"],
    b"hang": [b"so far\r\n"],
    b"secret": [b"enable-secret\r\n", b"sw#"],
}


async def test_enable_paging_log_messages_and_questions(load, tmp_path):
    server, entry, heard = await scripted(tmp_path / "switch", ANSWERS)
    async with server:
        lab = load(entry)
        run = lab.device("dut-1").ssh.run_cmd
        assert (await run("paged")).text == "one\ntwo\n"
        assert (await run("secret")).text == "*************\n"
        assert (await run("pausing")).text.startswith("router# is a prompt\n")
        assert (await run("reload\ny")).exit_code == 0
        assert (await run("logged")).text == "done\n"
        for command, error in (("reload", "was not answered"), ("hang", "may still run")):
            result = Result(Masker())
            with pytest.raises(DeviceError, match=error) as raised:
                await run(command, timeout=2, into=result)
            assert (result.exit_code, result.truncated, heard[-1]) == (None, True, command.encode())
        assert (raised.type, result.text) == (DeviceTimeoutError, "so far\n")
        await lab.close()


async def test_a_wrong_enable_password_is_named(load, tmp_path):
    server, entry, _ = await scripted(tmp_path / "switch", ANSWERS | {b"enable-secret": [b"sw>"]})
    async with server:
        lab = load(entry)
        with pytest.raises(DeviceError, match="refuses enable"):
            await lab.device("dut-1").ssh.run_cmd("paged")
        await lab.close()


@pytest.mark.parametrize("commit", ["commit complete", "error: configuration check-out failed", ""])
async def test_junos_commits_or_rolls_back(load, tmp_path, commit):
    edit, shown = b"\r\n{master:0}[edit]\r\nme@sw#", [b"set a\r\n", b"\r\n{master:0}\r\nsw>"]
    answers = {
        b"show configuration | display set": shown,
        b"configure private": [b"warning: uncommitted changes will be discarded\r\n", edit],
        b"commit": [commit.encode() + b"\r\n", edit],
        b"exit configuration-mode": [b"sw>"],
    }
    server, entry, heard = await scripted(tmp_path / "switch", answers)
    async with server:
        lab = load(entry | {"platform": "junos"})
        device = lab.device("dut-1")
        assert (await device.ssh.run_cmd("show configuration | display set")).text == "set a\n"
        assert (await device.cli.configure("set b")).exit_code == (commit != "commit complete")
        await lab.close()
    assert b"set b,top,commit,top,rollback 0,exit" in b",".join(heard)


async def test_an_error_on_an_exec_channel_is_not_exit_code_0(load, tmp_path):
    async def serve(process):
        process.stdout.write(b"% Invalid input detected at '^' marker.\n")
        process.exit(0)

    server, entry = await scripted_server(tmp_path / "switch", serve)
    async with server:
        lab = load(entry | {"platform": "ios", "terminal": False})
        assert (await lab.device("dut-1").ssh.run_cmd("show x")).exit_code == 1
        await lab.close()


@pytest.mark.parametrize(
    "options",
    [
        {"Ciphers": "aes128-cbc"},
        {"KexAlgorithms": "diffie-hellman-group1-sha1"},
        {"KexAlgorithms": "diffie-hellman-group-exchange-sha1", "Ciphers": "3des-cbc"},
    ],
)
async def test_old_algorithms_need_the_setting_that_the_error_names(load, tmp_path, options):
    with Sshd(tmp_path / "sshd", options=options) as server:
        lab = load(server.device("strict"), server.device("old", legacyAlgorithms=True))
        for attempt in (lab.device("strict").ssh.check, lab.device("strict").ssh.host_key):
            with pytest.raises(DeviceError, match="legacyAlgorithms: true"):
                await attempt()
        assert (await lab.device("old").ssh.host_key()).trusted
        assert (await lab.device("old").ssh.run_cmd("echo in")).text == "in\n"
