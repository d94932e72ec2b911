"""The only code that knows the files: spool, ledger, index, settings and gita's registry."""
