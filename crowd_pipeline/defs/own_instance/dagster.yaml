# The Dagster instance of a crowd-pipeline lake. Edit it freely: it is written only when it is missing.
telemetry:
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: 2
    tag_concurrency_limits:
      - key: dagster/partition
        value:
          applyLimitPerUniqueValue: true
        limit: 1
run_monitoring:
  enabled: true
  max_runtime_seconds: 43200
run_retries:
  enabled: true
  max_retries: 2
  retry_on_asset_or_op_failure: false
nux:
  enabled: false
