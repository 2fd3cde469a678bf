"""The shooting fit: a flexible V, fitted through the direct solver. It needs no torch."""
