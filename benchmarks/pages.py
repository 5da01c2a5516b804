"""Put measured tables into the docs, between <!-- name --> and <!-- end -->."""

import re
from pathlib import Path


def markdown_table(rows):
    """Rows are dictionaries, whose keys name the columns."""
    head = [key.replace("_", " ") for key in rows[0]]
    lines = [f"| {' | '.join(map(str, line))} |" for line in (head, *map(dict.values, rows))]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def update_page(path, texts):
    page = Path(path).read_text()
    for name, text in texts.items():
        marked = rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)"
        page, found = re.subn(
            marked, lambda match, text=text: f"{match[1]}{text}\n{match[2]}", page
        )
        assert found, f"{path} has no place for {name}"
    Path(path).write_text(page)
