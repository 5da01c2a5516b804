"""How blocks are written, for each kind of reader."""
