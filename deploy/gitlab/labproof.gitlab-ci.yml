# Gates each merge request. Include this file, and set these CI/CD variables:
#   LABPROOF_SOURCE                 where pip installs labproof from, such as git+https://HOST/labproof.git@TAG
#   LABPROOF_URL, LABPROOF_TOKEN    the gateway and its pipeline token; without them it runs in the job
#   GITLAB_TOKEN                    a token with the api scope; without it there is no comment
labproof-gate:
  stage: test
  image: python:3.12
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    LABPROOF_CONFIG: labproof.yaml
  before_script:
    - |
      : "${LABPROOF_SOURCE:?set it to git+https://HOST/labproof.git@TAG}"
      venv=$(mktemp -d)
      python3 -m venv "$venv"
      "$venv/bin/pip" install --quiet "$LABPROOF_SOURCE"
      export PATH="$PATH:$venv/bin"
  script:
    # The target's commit is set only in a merged results pipeline, whose checkout contains it.
    - |
      set -- --from "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      if [ -n "${LABPROOF_URL:-}" ]; then set -- "$@" --remote; fi
      if [ -n "${GITLAB_TOKEN:-}" ]; then set -- "$@" --comment gitlab; fi
      labproof gate "$@" --config "$LABPROOF_CONFIG" --evidence-dir labproof-results/evidence \
        --junit labproof-results/junit.xml --output labproof-results/comment.md \
        --summary-out labproof-results/summary.json
  artifacts:
    when: always
    paths: [labproof-results/]
    reports:
      junit: labproof-results/junit.xml
