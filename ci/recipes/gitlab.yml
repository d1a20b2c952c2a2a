# For .gitlab-ci.yml. The default branch stores the baseline as an artifact, and merge requests are
# held to it. Set the CI/CD variable NT_WHEEL to the path or URL of numtrace's wheel.
.numerics:
  image: python:3.12
  before_script:
    - pip install -r requirements.txt "$NT_WHEEL"

numerics-baseline:
  extends: .numerics
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - numtrace-ci --baseline baseline.h5 --update-baseline -- python evaluate.py
  artifacts:
    paths: [baseline.h5]

numerics:
  extends: .numerics
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    # Not every GitLab takes a job's token for a single file, so this fetches the archive.
    - >-
      curl --fail --location --output baseline.zip
      "$CI_API_V4_URL/projects/$CI_PROJECT_ID/jobs/artifacts/$CI_DEFAULT_BRANCH/download?job=numerics-baseline&job_token=$CI_JOB_TOKEN"
    - python -m zipfile --extract baseline.zip stored
    - numtrace-ci --baseline stored/baseline.h5 --accept accepted.toml -- python evaluate.py
  artifacts:
    when: always
    expose_as: numtrace report
    paths: [numtrace-report/report.html]
    reports:
      junit: numtrace-report/report.xml
