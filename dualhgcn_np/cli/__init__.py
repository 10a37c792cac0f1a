"""The `dualhgcn` command: one thin module per subcommand."""
