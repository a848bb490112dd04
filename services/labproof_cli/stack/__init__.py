"""Running labproof as separate processes: the servers' configuration, and a supervisor."""
