"""Pictures of results. They are drawn without pyplot, so they need no display."""

PDF_VARIABLE = "HOLOHYBRID_PDF"  # set to 1, each PNG that is written gets a PDF beside it
