"""From a holographic equation of state S(T) to the scalar potential V(phi), and back."""

__version__ = "0.1.0"
