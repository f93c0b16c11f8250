"""Logs in other forms than the trace format."""
