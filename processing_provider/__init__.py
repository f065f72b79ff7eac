"""The Processing provider: layers in, the core, styled layers out."""
