"""The bridge to HoloDirect. Nothing here loads Julia, or downloads anything, on import."""
