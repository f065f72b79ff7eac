"""The one loop, and what wraps it for every method: scaling, starts, searches and the guard."""
