name: labproof gate
description: Review a change to the network, test it on the lab, and comment with one verdict.

inputs:
  from:
    description: The ref that the change goes into. By default, the pull request's base branch.
    default: ""
  config:
    description: The path of labproof.yaml.
    default: labproof.yaml
  url:
    description: The gateway. Left empty, the gate runs on this runner, which must reach the lab.
    default: ""
  token:
    description: The gateway's pipeline token.
    default: ""
  credentials:
    description: With no url, the path of the Landscape's credentials on this runner.
    default: ""
  comment:
    description: Whether to post the comment on the pull request.
    default: "true"
  github-token:
    description: The token that posts the comment.
    default: ${{ github.token }}
  artifact-name:
    description: The name of the artifact that holds the evidence. Left empty, none is uploaded.
    default: labproof

outputs:
  verdict:
    description: PASS, FAIL, PARTIAL or INCONCLUSIVE. Empty if the gate could not start.
    value: ${{ steps.report.outputs.verdict }}
  results:
    description: The folder with comment.md, summary.json, junit.xml and evidence/.
    value: ${{ steps.install.outputs.results }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    - id: install
      name: Install labproof
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/labproof.XXXXXX")
        "$PYTHON" -m venv "$folder/venv"
        "$folder/venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH" \
          --constraint "$GITHUB_ACTION_PATH/requirements/runtime.txt"
        echo "program=$folder/venv/bin/labproof" >> "$GITHUB_OUTPUT"
        echo "results=$folder/results" >> "$GITHUB_OUTPUT"

    - id: gate
      name: Gate the change
      shell: bash
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        RESULTS: ${{ steps.install.outputs.results }}
        FROM: ${{ inputs.from }}
        CONFIG: ${{ inputs.config }}
        CREDENTIALS: ${{ inputs.credentials }}
        COMMENT: ${{ inputs.comment }}
        LABPROOF_URL: ${{ inputs.url }}
        LABPROOF_TOKEN: ${{ inputs.token }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
      run: |
        if [ -z "$FROM$GITHUB_BASE_REF" ]; then
          echo "::error::This is no pull request, so give the action a ref in its 'from' input."
          exit 2
        fi
        set -- --from "${FROM:-origin/$GITHUB_BASE_REF}" --config "$CONFIG"
        if [ -n "$LABPROOF_URL" ]; then set -- "$@" --remote; fi
        if [ -n "$CREDENTIALS" ]; then set -- "$@" --credentials "$CREDENTIALS"; fi
        if [ "$COMMENT" = true ] && [ -n "$GITHUB_BASE_REF" ]; then set -- "$@" --comment github; fi
        # exec, so that a cancelled job's signal reaches the gate and its restore starts.
        exec "$PROGRAM" gate "$@" --evidence-dir "$RESULTS/evidence" --junit "$RESULTS/junit.xml" \
          --output "$RESULTS/comment.md" --summary-out "$RESULTS/summary.json"

    - id: report
      name: Report the verdict
      if: always()
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        RESULTS: ${{ steps.install.outputs.results }}
      run: |
        [ -f "$RESULTS/summary.json" ] || exit 0
        cat "$RESULTS/comment.md" >> "$GITHUB_STEP_SUMMARY"
        "$PYTHON" -c 'import json, sys; print("verdict=" + json.load(sys.stdin.buffer)["verdict"])' \
          < "$RESULTS/summary.json" >> "$GITHUB_OUTPUT"

    - if: always() && inputs.artifact-name != '' && steps.report.outputs.verdict != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.install.outputs.results }}
