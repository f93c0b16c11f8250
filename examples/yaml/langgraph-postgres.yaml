# A built-in target with options.
target: langgraph-postgres
options:
  omit_expired: true
