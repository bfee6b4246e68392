"""Advisory claims on paths, and the fair queue for them."""
