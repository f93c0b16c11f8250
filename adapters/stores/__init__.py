"""One adapter for each built-in target."""
