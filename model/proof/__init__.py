"""Runs the machine on Z3 terms: proofs by induction, and searches for shortest runs."""
