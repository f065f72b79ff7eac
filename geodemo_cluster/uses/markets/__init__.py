"""Markets: who buys, how far the business reaches, and which shortfalls are beyond chance."""
