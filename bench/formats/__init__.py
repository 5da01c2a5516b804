"""What users store of games: run files, transcripts, outcome tables and manifests."""
