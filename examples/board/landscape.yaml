apod:
  boards:
    - deviceType: serial/console
      name: board
      features: {serial: "tty: 1", power: "outlet: 1"}
infrastructure:
  services:
    - {serviceType: network/telnet, name: tty, host: 127.0.0.1, ports: {1: 7001}}
    - serviceType: power/command
      name: outlet
      cycleDelay: 0
      commands: {"on": sh outlet.sh on, "off": sh outlet.sh off, status: sh outlet.sh status}
