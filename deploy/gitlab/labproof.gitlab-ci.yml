# Gates each merge request. Include this file, and set these CI/CD variables:
#   LABPROOF_SOURCE                 where pip installs labproof from, such as git+https://HOST/labproof.git@TAG
#   LABPROOF_URL, LABPROOF_TOKEN    the gateway and its pipeline token; without them it runs in the job
#   GITLAB_TOKEN                    a token with the api scope; without it there is no comment
#   LABPROOF_WAIT_FOR_DECISION      how long a PARTIAL gate waits for a person, such as 30m
#   LABPROOF_TARGET_BRANCH          only to gate in branch pipelines instead: the branch to compare with

# Without a workflow, jobs that have no rules stay out of merge request pipelines. The gate would
# be alone in one, and its result would stand in for the project's own tests.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $LABPROOF_TARGET_BRANCH
      when: never
    - when: always

labproof-gate:
  stage: test
  image: python:3.12-bookworm
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $LABPROOF_TARGET_BRANCH && $CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $LABPROOF_TARGET_BRANCH
  variables:
    GIT_DEPTH: "0"
    LABPROOF_CONFIG: labproof.yaml
    LABPROOF_POLICY: base
    LABPROOF_TWIN: auto
  before_script:
    # What a twin needs. The runner must also allow user namespaces: see docs/pipelines.md.
    - |
      if [ "$LABPROOF_TWIN" = true ] || { [ "$LABPROOF_TWIN" = auto ] && [ -z "${LABPROOF_URL:-}" ] &&
        grep -qsw twin -- "$LABPROOF_CONFIG"; }; then
        apt-get update --quiet
        DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends \
          bubblewrap frr iproute2 iputils-ping nftables traceroute
      fi
    - |
      : "${LABPROOF_SOURCE:?set it to git+https://HOST/labproof.git@TAG}"
      venv=$(mktemp -d)
      python3 -I -m venv "$venv"
      "$venv/bin/pip" install --quiet "$LABPROOF_SOURCE"
      export PATH="$PATH:$venv/bin"
  script:
    # The target's commit is set only in a merged results pipeline, whose checkout contains it.
    # Otherwise the target is fetched, since its newest settings are the ones that count.
    - |
      base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-}
      target=${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-${LABPROOF_TARGET_BRANCH:-}}
      # In a fork's own pipeline, origin is the fork, whose branch of that name proves nothing.
      if [ -z "$base" ] && [ -n "$target" ] &&
        [ "${CI_MERGE_REQUEST_PROJECT_ID:-$CI_PROJECT_ID}" = "$CI_PROJECT_ID" ]; then
        git fetch --quiet origin "refs/heads/$target"
        base=$(git rev-parse --verify FETCH_HEAD)
      fi
      set -- --from "${base:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}" --policy "$LABPROOF_POLICY"
      if [ -n "${LABPROOF_URL:-}" ]; then set -- "$@" --remote; fi
      if [ -n "${LABPROOF_WAIT_FOR_DECISION:-}" ]; then
        set -- "$@" --wait-for-decision "$LABPROOF_WAIT_FOR_DECISION"
      fi
      if [ -n "${GITLAB_TOKEN:-}" ] && [ -n "${CI_MERGE_REQUEST_IID:-}${CI_OPEN_MERGE_REQUESTS:-}" ]; then
        set -- "$@" --comment gitlab
      fi
      labproof gate "$@" --config "$LABPROOF_CONFIG" --evidence-dir labproof-results/evidence \
        --junit labproof-results/junit.xml --output labproof-results/comment.md \
        --summary-out labproof-results/summary.json
  artifacts:
    when: always
    paths: [labproof-results/]
    reports:
      junit: labproof-results/junit.xml
