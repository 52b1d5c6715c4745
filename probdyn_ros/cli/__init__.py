"""The `probdyn` command."""
