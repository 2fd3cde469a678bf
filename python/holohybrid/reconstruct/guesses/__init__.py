"""What the rows say before any fit. Both the network and the shooting fit start from it."""
