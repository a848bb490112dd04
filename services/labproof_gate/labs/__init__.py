"""Where a gate's checks and plans run. Each kind of lab has a provider."""
