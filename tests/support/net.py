from labproof_cli.stack.loopback import free_port, is_listening

__all__ = ["free_port", "is_listening"]
