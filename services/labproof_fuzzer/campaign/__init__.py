"""A campaign has no coordinator: any replica leases episodes and merges them back."""
