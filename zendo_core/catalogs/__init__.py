"""Classes of rules that are listed one by one: a world's hidden rules, or a user's own."""
