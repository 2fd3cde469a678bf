"""`python -m holohybrid` is the same as the command."""

from holohybrid.cli import main

main()
