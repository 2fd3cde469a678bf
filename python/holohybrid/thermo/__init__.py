"""Equations of state: a theory's curve, its transitions and states, and rows as input."""
