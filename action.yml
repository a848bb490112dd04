name: labproof gate
description: Review a change to the network, test it on the lab, and comment with one verdict.

inputs:
  from:
    description: The ref that the change goes into. By default, the base of the pull request or merge group.
    default: ""
  config:
    description: The path of labproof.yaml.
    default: labproof.yaml
  policy:
    description: Whose settings judge the change. With base, it can add tests but take none away.
    default: base
  url:
    description: The gateway. Left empty, the gate runs on this runner, which must reach the lab.
    default: ""
  token:
    description: The gateway's pipeline token.
    default: ""
  credentials:
    description: With no url, the path of the Landscape's credentials on this runner.
    default: ""
  twin:
    description: >-
      Whether to set this runner up for twins, with sudo. With auto, a runner that GitHub hosts is
      set up if there is no url and the config names the twin.
    default: auto
  wait-for-decision:
    description: If the verdict is PARTIAL, how long to wait for a person to decide, such as 30m.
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

    # The job's own Python is left as it is, so each step below sets the library path that
    # setup-python would have. -I keeps Python from importing the pull request's files.
    - id: install
      name: Install labproof
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/*/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        folder=$(mktemp -d "$RUNNER_TEMP/labproof.XXXXXX")
        "$PYTHON" -I -m venv "$folder/venv"
        "$folder/venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH" \
          --constraint "$GITHUB_ACTION_PATH/requirements/runtime.txt"
        echo "program=$folder/venv/bin/labproof" >> "$GITHUB_OUTPUT"
        echo "results=$folder/results" >> "$GITHUB_OUTPUT"

    - id: twin
      name: Set up the twin
      shell: bash
      env:
        TWIN: ${{ inputs.twin }}
        URL: ${{ inputs.url }}
        CONFIG: ${{ inputs.config }}
      run: |
        case "$TWIN" in
          true) ;;
          false) exit 0 ;;
          auto)
            [ -z "$URL" ] && [ "$RUNNER_OS/$RUNNER_ENVIRONMENT" = Linux/github-hosted ] || exit 0
            grep -qsw twin -- "$CONFIG" || exit 0 ;;
          *) echo "::error::The input 'twin' must be auto, true or false."; exit 2 ;;
        esac
        sudo apt-get update --quiet
        sudo DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends \
          bubblewrap frr iproute2 iputils-ping nftables traceroute
        # Only Ubuntu has the first of these.
        sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0 \
          net.ipv4.neigh.default.gc_thresh3=65536 net.ipv6.neigh.default.gc_thresh3=65536

    - id: gate
      name: Gate the change
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PROGRAM: ${{ steps.install.outputs.program }}
        RESULTS: ${{ steps.install.outputs.results }}
        FROM: ${{ inputs.from }}
        CONFIG: ${{ inputs.config }}
        POLICY: ${{ inputs.policy }}
        CREDENTIALS: ${{ inputs.credentials }}
        WAIT: ${{ inputs.wait-for-decision }}
        COMMENT: ${{ inputs.comment }}
        LABPROOF_URL: ${{ inputs.url }}
        LABPROOF_TOKEN: ${{ inputs.token }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/*/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        # A commit's id means one thing, whatever folders, branches and tags a change adds.
        if [ -n "$FROM" ]; then
          base=$FROM
        elif [ "$GITHUB_EVENT_NAME" = merge_group ]; then
          base=$("$PYTHON" -I -c 'import json, sys; print(json.load(sys.stdin.buffer)["merge_group"]["base_sha"])' \
            < "$GITHUB_EVENT_PATH")
        elif [ -z "$GITHUB_BASE_REF" ]; then
          echo "::error::This is no pull request, so give the action a ref in its 'from' input."
          exit 2
        elif ! base=$(git -C "$(dirname -- "$CONFIG")" show-ref --verify --hash "refs/remotes/origin/$GITHUB_BASE_REF"); then
          echo "::error::The clone lacks origin/$GITHUB_BASE_REF. Give actions/checkout 'fetch-depth: 0'."
          exit 2
        fi
        set -- --from "$base" --config "$CONFIG" --policy "$POLICY"
        if [ -n "$LABPROOF_URL" ]; then set -- "$@" --remote; fi
        if [ -n "$CREDENTIALS" ]; then set -- "$@" --credentials "$CREDENTIALS"; fi
        if [ -n "$WAIT" ]; then set -- "$@" --wait-for-decision "$WAIT"; fi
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
        CONFIG: ${{ inputs.config }}
        ARTIFACT: ${{ inputs.artifact-name }}
      run: |
        [ -f "$RESULTS/summary.json" ] || exit 0
        export LD_LIBRARY_PATH="${PYTHON%/*/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        cat "$RESULTS/comment.md" >> "$GITHUB_STEP_SUMMARY"
        "$PYTHON" -I -c 'import json, sys; print("verdict=" + json.load(sys.stdin.buffer)["verdict"])' \
          < "$RESULTS/summary.json" >> "$GITHUB_OUTPUT"
        [ -n "$ARTIFACT" ] || exit 0
        # Enterprise Server has no upload-artifact v4, and github.com fails any job that names v3.
        case "$GITHUB_SERVER_URL" in
          https://github.com | https://*.ghe.com) ;;
          *) echo "::notice::No artifact is uploaded on this server. Upload the 'results' output."; exit 0 ;;
        esac
        if [ "$ARTIFACT" = labproof ] && [ "$CONFIG" != labproof.yaml ]; then
          ARTIFACT="labproof-${CONFIG//[^A-Za-z0-9_.]/-}"
        fi
        echo "artifact=$ARTIFACT" >> "$GITHUB_OUTPUT"
        echo "spare=$ARTIFACT-$RANDOM$RANDOM" >> "$GITHUB_OUTPUT"

    - id: upload
      if: always() && steps.report.outputs.artifact != ''
      uses: actions/upload-artifact@v4
      continue-on-error: true
      with:
        name: ${{ steps.report.outputs.artifact }}
        path: ${{ steps.install.outputs.results }}

    # A name can be used once in a run, and another gate, as in a matrix, may have taken it.
    - if: always() && steps.upload.outcome == 'failure'
      uses: actions/upload-artifact@v4
      with:
        name: ${{ steps.report.outputs.spare }}
        path: ${{ steps.install.outputs.results }}
