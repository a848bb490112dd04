"""What `labproof fuzz` does and prints."""
