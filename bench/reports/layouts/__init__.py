"""What each report shows, as blocks."""
