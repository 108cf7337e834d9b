"""The USB kit: everything that a laptop needs, for a room with no network."""
