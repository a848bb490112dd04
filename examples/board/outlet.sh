# The outlet of a board that QEMU emulates. Its console is on a loopback port.
is_on() { [ -s qemu.pid ] && grep -qs qemu-system-arm "/proc/$(cat qemu.pid)/cmdline"; }

case $1 in
on)
    is_on && exit
    qemu-system-arm -M virt,highmem=off -m 256 -display none -monitor none -nic none \
        -bios /usr/lib/u-boot/qemu_arm/u-boot.bin -daemonize -pidfile qemu.pid \
        -serial telnet:127.0.0.1:7001,server=on,wait=off,nodelay=on
    ;;
off)
    is_on && kill "$(cat qemu.pid)"
    while is_on; do sleep 0.01; done
    ;;
status)
    if is_on; then echo on; else echo off; fi
    ;;
esac
