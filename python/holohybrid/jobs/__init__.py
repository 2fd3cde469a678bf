"""The functions behind the commands, and the results that they return."""
