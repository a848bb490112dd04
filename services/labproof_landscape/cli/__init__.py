"""The interactive command line of a switch or router, over SSH or a console."""
