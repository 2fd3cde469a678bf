"""The physics-informed network: the only part of HoloHybrid that imports torch."""
