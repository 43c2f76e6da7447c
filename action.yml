name: syncprove
description: Prove the synchronization of a project's GPU kernels, with no GPU
branding:
  icon: check-circle
  color: green

inputs:
  arguments:
    description: What follows `syncprove check`, as in `-p build --strict`. Quotes group words, and nothing is expanded
    default: "."
  report:
    description: Where to leave the JSON report, which `syncprove merge` takes
    default: syncprove.json
  upload:
    description: Whether to send the findings to code scanning, which needs the permission `security-events` to be `write`
    default: "false"

runs:
  using: composite
  steps:
    - id: version
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh" identify >> "$GITHUB_OUTPUT"'
    - id: wheel
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/syncprove/wheel
        key: syncprove-wheel-${{ steps.version.outputs.key }}
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh" install'
    # Saved by steps of their own, since a job that finds a race fails, and would then keep nothing.
    - if: steps.wheel.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/syncprove/wheel
        key: syncprove-wheel-${{ steps.version.outputs.key }}
    - id: results
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/syncprove/cache
        key: syncprove-results-${{ github.job }}-${{ strategy.job-index }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: syncprove-results-${{ github.job }}-${{ strategy.job-index }}-
    - id: check
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        REPORT: ${{ inputs.report }}
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh" check'
    - if: ${{ !cancelled() && steps.check.outputs.sarif != '' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/syncprove/cache
        key: ${{ steps.results.outputs.cache-primary-key }}
    - if: ${{ !cancelled() && steps.check.outputs.sarif != '' && inputs.upload == 'true' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.check.outputs.sarif }}
