"""What `contextlab inspect` finds out. A report is plain data: it is what `--json` prints."""
