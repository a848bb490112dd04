"""Other descriptions of a network, such as device configurations, read as an inventory."""
