"""Device configurations: FRR, Cisco IOS and IOS-XE, and Arista EOS."""
