"""The gravitational paper's study: its experiments, and its numbers beside ours."""
