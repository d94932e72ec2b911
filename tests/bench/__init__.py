"""`make bench`: each row is measured beside its reference, in one run. docs/speed.md explains the rows."""
