"""The entropy and its errors, from a table of the pressure, the energy or the trace anomaly."""
