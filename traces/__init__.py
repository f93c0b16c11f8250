"""Read, write and audit traces; the corpus of incidents and counterexamples."""
