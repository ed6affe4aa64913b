"""What several pages draw: the sidebar's forms, widgets, safe text, the canvas, the inspector."""
