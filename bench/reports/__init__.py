"""Records to pages: `layouts` say what to show, and each renderer how."""
