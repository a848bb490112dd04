"""Reviews a change to a network inventory. Start-up time counts, so this imports nothing."""
