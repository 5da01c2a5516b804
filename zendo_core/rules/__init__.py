"""The rule language: text to tree (`parser`), and tree to text, English and postfix code."""
