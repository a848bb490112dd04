"""Power outlets, with one small driver for each kind of switch."""
