name: small
device: dut-1
steps:
  - description: The device greets
    run: echo grüß dich
    assert: ['stdout CONTAINS "grüß dich"']
