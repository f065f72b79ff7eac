"""How a classification is shown: colours, charts and HTML pages."""
