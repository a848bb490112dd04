# The lab's real devices. When the inventory changes a Linux device of the same name,
# the gate checks the device against the inventory.
apod:
  devices:
    - deviceType: network/client-linux
      name: server-1
      role: web
      host: 192.0.2.10
      credentials: [lab-login]
      skip: true   # Give it a real host, remove this line, and run `labproof lab check`.
