"""The views. Each paints the rows between the header and the footer, and answers the keys and the mouse."""
