"""Signed results, and their keys."""
