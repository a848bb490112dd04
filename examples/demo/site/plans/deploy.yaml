name: deploy
steps:
  - description: Configure the database's uplink
    device: db-1
    run: ip link set eth0 mtu 1500
