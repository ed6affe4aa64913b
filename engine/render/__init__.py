"""Words, scenes for the browser, and Plotly figures."""
