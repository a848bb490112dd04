name: the-database-survives-a-power-cut
device: db-1
steps:
  - description: Cut the power
    power: cycle
  - description: It boots to a login prompt
    serial: {expect: "login:"}
    timeout: 30s
    assert:
      - stdout NOT_CONTAINS "panic"
  - description: It comes back on the network
    wait: ssh
  - description: It reaches its gateway
    run: ping -c 1 10.0.20.1
    assert:
      - exit_code EQUALS 0
