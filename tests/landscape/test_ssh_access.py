import subprocess

import asyncssh
import pytest

from labproof.errors import InputError
from labproof_landscape import DeviceError
from tests.landscape.hardware import running


async def test_a_first_contact_is_refused_until_it_is_trusted(load, sshd, tmp_path):
    ssh = load(sshd.device(hostKey=None)).device("dut-1").ssh
    with pytest.raises(DeviceError, match=r"not known.*labproof lab trust dut-1"):
        await ssh.run_cmd(f"touch {tmp_path}/ran")
    assert not (tmp_path / "ran").exists()
    with pytest.raises(InputError, match="not SHA256:wrong"):
        await ssh.host_key(trust="SHA256:wrong")
    await ssh.host_key(trust=(await ssh.host_key()).fingerprint)
    assert (await ssh.run_cmd("true")).exit_code == 0


async def test_a_changed_key_is_refused(load, sshd, own_sshd):
    ssh = load(sshd.device(hostKey=own_sshd.host_key)).device("dut-1").ssh
    with pytest.raises(DeviceError, match="has changed"):
        await ssh.wait_until_reachable()
    assert (await ssh.host_key()).changed


async def test_the_users_hashed_known_hosts_decides_for_each_port(load, sshd, own_sshd, tmp_path):
    (known := tmp_path / ".ssh" / "known_hosts").parent.mkdir()
    known.write_text(f"[127.0.0.1]:{sshd.port} {sshd.host_key}\n127.0.0.1 {own_sshd.host_key}\n")
    subprocess.run(["ssh-keygen", "-H", "-f", known], check=True, capture_output=True)
    known.write_text("not a line\n" + known.read_text())
    first, second = load(sshd.device("a", hostKey=None), own_sshd.device("b", hostKey=None)).devices
    assert (await first.ssh.run_cmd("true")).exit_code == 0
    with pytest.raises(DeviceError, match="not known"):
        await second.ssh.run_cmd("true")


async def test_a_call_can_choose_another_credential(load, sshd, own_sshd):
    wrong, right = own_sshd.credential(), sshd.credential()
    ssh = load(sshd.device(credentials=[wrong, right])).device("dut-1").ssh
    with pytest.raises(DeviceError, match=f"refuses the credential {wrong['identifier']}"):
        await ssh.run_cmd("true")
    assert (await ssh.run_cmd("true", credential=right["identifier"])).exit_code == 0


async def test_an_inline_key_with_a_passphrase(load, sshd):
    key = asyncssh.read_private_key(sshd.keyfile)
    locked = key.export_private_key(passphrase="open sesame", rounds=1, ignore_few_rounds=True)
    entry = {"identifier": "k", "username": sshd.username, "keyraw": locked.decode()}
    with pytest.raises(InputError, match="check the key and keypasswd"):
        load(sshd.device(credentials=[entry]))
    device = load(sshd.device(credentials=[entry | {"keypasswd": "open sesame"}])).device("dut-1")
    assert (await device.ssh.run_cmd("true")).exit_code == 0


async def test_a_key_in_ssh_agent(load, sshd, tmp_path_factory, monkeypatch):
    socket = tmp_path_factory.mktemp("a") / "s"
    monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
    entry = {"identifier": "agent", "username": sshd.username, "allow_agent": True}
    ssh = load(sshd.device(credentials=[entry])).device("dut-1").ssh
    with pytest.raises(DeviceError, match="refuses"):
        await ssh.run_cmd("true")
    with running(["ssh-agent", "-D", "-a", socket], socket.exists):
        subprocess.run(["ssh-add", sshd.keyfile], check=True, capture_output=True)
        assert (await ssh.run_cmd("true")).exit_code == 0


async def test_a_password(load):
    """sshd checks passwords only against the machine's accounts, so this server is asyncssh."""

    class Server(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            return (username, password) == ("admin", "pa55word")

    key = asyncssh.generate_private_key("ssh-ed25519")
    options = {"server_host_keys": [key], "process_factory": lambda process: process.exit(5)}
    async with asyncssh.listen("127.0.0.1", 0, server_factory=Server, **options) as server:
        entry = {
            "deviceType": "network/ssh",
            "host": "127.0.0.1",
            "port": server.get_port(),
            "shell": "none",
            "hostKey": key.export_public_key().decode().strip(),
            "credentials": [{"identifier": "p", "username": "admin", "password": "pa55word"}],
        }
        async with load(entry) as landscape:
            assert (await landscape.devices[0].ssh.run_cmd("anything")).exit_code == 5


async def test_a_jump_host_is_verified_and_then_used(load, sshd, own_sshd):
    landscape = load(own_sshd.device("bastion", hostKey=None), sshd.device(jump="bastion"))
    ssh = landscape.device("dut-1").ssh
    with pytest.raises(DeviceError, match="lab trust bastion"):
        await ssh.run_cmd("true")
    key = await ssh.host_key()
    assert key.address.endswith(str(own_sshd.port))
    await ssh.host_key(trust=key.fingerprint)
    assert (await ssh.run_cmd("echo $SSH_CLIENT")).text.split()[-1] == str(sshd.port)
    own_sshd.stop()
    with pytest.raises(DeviceError, match="bastion"):
        await ssh.run_cmd("true")
