name: smoke
# device: server-1   # With no device, the steps run on the machine that runs labproof.
steps:
  - description: The kernel says what it is
    run: uname -s
    assert:
      - exit_code EQUALS 0
      - stdout NOT_EMPTY
