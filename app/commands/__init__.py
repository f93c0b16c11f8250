"""One module for each subcommand. They import their work lazily, so that `--help` is quick."""
