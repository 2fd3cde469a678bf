"""All that touches the disk: tables, run folders, and the names that users give for sources."""
