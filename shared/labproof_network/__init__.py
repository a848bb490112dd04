"""What an inventory declares and what that means. A pure library: no bus, store or report."""
