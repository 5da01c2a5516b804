"""Everything that users store: run files, transcripts, manifests and tables."""
