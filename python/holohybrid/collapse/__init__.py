"""Finite-size scaling: A(T, L) = L^(-c2) F[(T - Tc) L^c1], after arXiv:2209.01777."""
