name: a-new-server-boots-cleanly
device: web-1
steps:
  - description: Start it from cold
    power: cycle
  - description: It boots to a login prompt
    serial: {expect: "login:"}
    timeout: 30s
    assert:
      - stdout HUMAN_REVIEW "Is this the kernel that you expect on the new hardware?"
  - description: It comes back on the network
    wait: ssh
