"""Many jobs at once: planning them, running them on a pool, and keeping their results."""
