"""What routes carry, and the route maps and lists that filter and change it."""
