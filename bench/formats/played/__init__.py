"""Games as they were played: the table that holds them, its referee, and a player's arm."""
