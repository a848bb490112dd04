# Keep this file out of git once it holds a secret.
credentials:
  - identifier: lab-login
    category: ssh
    username: root
    allow_agent: true   # or keyfile: keys/lab
