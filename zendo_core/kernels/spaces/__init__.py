"""Version spaces: narrow them, weigh them, and find the experiment that splits them best."""
