"""Parameters that declare and parse themselves, alone and in groups."""
