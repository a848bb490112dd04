name: smoke
device: server-1   # In the twin, a network namespace with the inventory's addresses and routes.
steps:
  - description: The server reaches its gateway
    run: ping -c 1 -W 5 192.0.2.1
    assert:
      - exit_code EQUALS 0
