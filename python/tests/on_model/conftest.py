# These must fail, and are run only by name.
collect_ignore = ["faults"]
