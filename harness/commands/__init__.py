"""One module for each `miqyas` command, with `add_arguments(parser)` and `run(args) -> exit status`."""
