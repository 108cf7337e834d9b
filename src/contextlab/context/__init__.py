"""Message arrays: reading, counting and fitting them."""
