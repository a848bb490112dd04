name: large
steps:
  - description: More than a step's file holds
    run: yes line | head -n 20000; echo the end
    assert: ['stdout CONTAINS "the end"']
  - description: Bytes that are not text
    run: printf '\377\376\000'
    assert: [exit_code EQUALS 0]
  - description: A person looks
    run: echo green
    assert: ['stdout HUMAN_REVIEW "Is the light green?"']
