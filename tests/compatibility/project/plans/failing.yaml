name: failing
steps:
  - description: The link is up
    run: echo down
    assert: ['stdout CONTAINS "up"']
