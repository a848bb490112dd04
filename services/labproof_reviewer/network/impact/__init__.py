"""What a change does to connectivity: rules LP001 to LP006. Start at `assessment`."""
