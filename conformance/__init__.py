"""Drive a store: scenarios, search, shrinking, replay and verdicts."""
