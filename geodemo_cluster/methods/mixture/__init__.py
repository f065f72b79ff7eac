"""The spatial mixture, which learns from the data how much geography counts."""
