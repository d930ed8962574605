"""One self-contained page for each run, drawn with Plotly from its stored results."""
