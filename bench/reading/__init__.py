"""From files to arms: `stream` gives tables of games, and `pooling` makes arms of them."""
