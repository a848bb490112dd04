"""The gateway: the bus over HTTP, and the dashboard."""
