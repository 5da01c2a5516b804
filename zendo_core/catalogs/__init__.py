"""Sets of rule classes: the three catalogs, a user's own, and the wide one."""
