"""OSPF, for IPv4 and IPv6: adjacencies, shortest paths, areas and external routes."""
