"""From files to arms: `stream` gives records, `sections` games, and `pooling` arms."""
