"""The variable table in Processing dialogs: a compact widget, and the grid that it opens."""
