"""The reference machine, the judge and the Z3 engine. No I/O."""
