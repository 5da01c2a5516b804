"""What the evidence allowed at every move, and why games were lost."""
