"""`python -m probdyn_ros` is the `probdyn` command."""

from probdyn_ros.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
