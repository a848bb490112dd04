"""Where packets go: layer 3, tunnels, reachability and single failures. Start at `network`."""
