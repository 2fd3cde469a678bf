"""V(phi): families, formulas and tables, and the one piecewise form that the solvers take."""
