"""V -> black branes: one integration from the horizon to the boundary for each phi_H."""
