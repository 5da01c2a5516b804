// Sorting the table of families, which is complete without a script.

const FAMILY_ROWS = [...document.querySelectorAll("#families tbody tr")];

function showFamilies({ sort, order }) {
  const heads = [...document.querySelectorAll("#families thead th")];
  const column = heads.findIndex((head) => head.dataset.sort === sort);
  const sign = order === "down" ? -1 : 1;
  const valueOf = (row) => row.cells[column].dataset.value;
  const compare = (a, b) => {
    if (!a || !b) return !a - !b; // a family that an arm did not play comes last either way
    return sign * (sort === "family" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
  };
  const rows = [...FAMILY_ROWS];
  if (column >= 0) rows.sort((a, b) => compare(valueOf(a), valueOf(b)));
  document.querySelector("#families tbody").append(...rows);
  heads.forEach((head, k) => {
    const reverses = k === column && sign === 1;
    const address = addressWith({ sort: head.dataset.sort, order: reverses ? "down" : "" });
    head.querySelector("a")?.setAttribute("href", address);
    head.setAttribute("aria-sort", k !== column ? "none" : sign === 1 ? "ascending" : "descending");
  });
  return { title: "Families" };
}
