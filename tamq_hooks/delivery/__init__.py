"""The way in (accept), the way out (the deliverer) and the life of a message between them."""
