"""What the modules of several agents share."""
