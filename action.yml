name: numtrace
description: Records an evaluation, compares it with a baseline kernel by kernel, and publishes the report

inputs:
  run:
    description: The commands to record, run by bash
    required: true
  baseline:
    description: The stored trace
    required: true
  update-baseline:
    description: If true, store this run as the baseline instead of comparing it
    default: "false"
  accept:
    description: A TOML file of accepted differences
    default: ""
  fail-on:
    description: The mildest outcome that fails, one of difference, amplified and diverged
    default: amplified
  min-coverage:
    description: The share of each run's operators that must be compared, besides every result
    default: "0"
  wheel:
    description: Path or URL of a numtrace wheel. Without it, numtrace is taken from PATH or built
    default: ""
  artifact:
    description: The name under which the reports are uploaded; empty for no upload. In a matrix, the job and its number are added to the default
    default: numtrace-report
  upload-trace:
    description: If true, upload the trace too. It holds tensors of up to 32 numbers, such as a short prompt's token ids
    default: "false"

outputs:
  verdict:
    description: One of identical, rounding, amplified, diverged and inconclusive
    value: ${{ steps.compare.outputs.verdict }}
  reports:
    description: The folder with run.h5, report.html, report.json, report.md and report.xml
    value: ${{ steps.compare.outputs.reports }}

runs:
  using: composite
  # Inputs reach the scripts as variables only, so that no value is ever read as shell code.
  steps:
    - name: Install numtrace
      shell: bash
      env:
        NT_WHEEL: ${{ inputs.wheel }}
      run: '"$GITHUB_ACTION_PATH/ci/github/install"'
    - name: Record and compare
      id: compare
      shell: bash
      env:
        NT_RUN: ${{ inputs.run }}
        NT_BASELINE: ${{ inputs.baseline }}
        NT_UPDATE_BASELINE: ${{ inputs.update-baseline }}
        NT_ACCEPT: ${{ inputs.accept }}
        NT_FAIL_ON: ${{ inputs.fail-on }}
        NT_MIN_COVERAGE: ${{ inputs.min-coverage }}
        NT_UPLOAD_TRACE: ${{ inputs.upload-trace }}
      run: '"$GITHUB_ACTION_PATH/ci/github/compare"'
    - name: Upload the reports
      if: ${{ !cancelled() && inputs.artifact != '' && steps.compare.outputs.verdict != '' }}
      uses: actions/upload-artifact@v4
      with:
        # A name can be uploaded only once in a run of a workflow.
        name: ${{ inputs.artifact == 'numtrace-report' && strategy.job-total > 1 && format('numtrace-report-{0}-{1}', github.job, strategy.job-index) || inputs.artifact }}
        path: ${{ steps.compare.outputs.upload }}
