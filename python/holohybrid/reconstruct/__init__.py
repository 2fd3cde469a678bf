"""Equation of state -> V. Nothing in this package sees a true potential."""
