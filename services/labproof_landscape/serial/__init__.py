"""Serial consoles: on a local port, or behind a concentrator."""
