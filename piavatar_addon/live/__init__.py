"""Live: flesh that responds in the viewport, and changes nothing in the file."""
