"""Certify as a CI gate: settings, and a baseline of known failures."""
