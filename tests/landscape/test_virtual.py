import json

import pytest

from labproof_landscape import DeviceError, load_landscape


@pytest.fixture
async def landscape(virtual):
    async with load_landscape(virtual.landscape, virtual.credentials) as loaded:
        yield loaded


async def test_a_plan_can_break_and_mend_the_network(landscape):
    run = landscape.device("dut-1").ssh.run_cmd

    async def pings():
        return (await run("ping -c 1 -w 5 192.0.2.1")).exit_code == 0

    assert await pings()
    await run("ip link set eth0 down")
    assert not await pings()
    await run("ip link set dev eth0 up mtu 1400 && ip addr del 192.0.2.11/24 dev eth0")
    assert json.loads((await run("ip -j route")).stdout) == []
    await run("ip addr add 192.0.2.99/24 dev eth0; ip link add link eth0 name v7 type vlan id 7")
    _, eth0, _ = json.loads((await run("ip -j addr")).stdout)
    assert (eth0["mtu"], eth0["addr_info"][0]["local"]) == (1400, "192.0.2.99")
    assert json.loads((await run("ip -j -d link")).stdout)[2]["linkinfo"]["info_data"]["id"] == 7
    assert await pings()
    assert (await run("ping -M do -s 8972 192.0.2.1")).exit_code == 1
    await landscape.device("router-1").power.off()
    with pytest.raises(DeviceError):
        await landscape.device("router-1").ssh.check()
    assert not await pings()


async def test_a_power_cycle_prints_a_boot_log_and_the_device_comes_back(landscape):
    device = landscape.device("dut-2")
    await device.ssh.put("/tmp/note", b"\xffgone after a boot")
    assert await device.ssh.get("/tmp/note") == b"\xffgone after a boot"
    await device.power.cycle()
    assert (await device.ssh.run_cmd("test -f /tmp/note")).exit_code == 1
    assert b"Linux version" in await device.serial.expect("login:")
    assert (await device.serial.run_cmd("echo 'on' $(hostname)")).text == "on dut-2\n"


async def test_the_shell_is_a_simulation(landscape, tmp_path):
    run = landscape.device("dut-1").ssh.run_cmd
    line = 'x=a; false || echo "$x  b" > $f && cat $f | grep -c b; (exit 3); echo $?'
    assert (await run(f"f={tmp_path}/f; {line}")).text == "1\n3\n"
    assert not (tmp_path / "f").exists()
    assert (await run("python3 -V")).exit_code == 127
    assert (await run("sleep never")).exit_code == 2
    assert all(device.features["virtual"] for device in landscape.devices)
