"""How result layers look and describe themselves."""
