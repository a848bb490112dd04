"""BGP: sessions, what crosses them, and the choice of the best path."""
