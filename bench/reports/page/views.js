// Show the view that the address names, and keep the reader's place.

const SCROLL_PAUSE_MS = 150;
const KEYS = { Escape: "back", p: "previous", n: "next" };
let scrollTimer;
let lastGame;

function showUnknown(sentence) {
  setChildren("unknown-cause", sentence);
  return { view: byId("unknown"), title: "Not in this report" };
}

// Draws a view, and returns it with its title and the element to scroll to.
function draw(state) {
  if (state.view === "game") {
    const { arm, task } = state.game;
    lastGame = findGame(state.game);
    if (lastGame) return { view: byId("game"), ...showGame(lastGame, state) };
    if (!index.arms.includes(arm)) return showUnknown(`This report has no games of an arm named “${arm}”.`);
    return showUnknown(`In this report, the arm “${arm}” has no game “${task}”.`);
  }
  const section = byId(state.view || "overview");
  if (!section?.matches("section:not(#unknown)")) {
    return showUnknown(`This report has nothing at the address “#${state.view}”.`);
  }
  if (state.view === "games") return { view: section, ...showList(state) };
  if (state.view === "families") return { view: section, ...showFamilies(state) };
  return { view: byId("overview"), top: section !== byId("overview") && section };
}

function updateLinks(state) {
  for (const link of document.querySelectorAll("a[data-view]")) {
    link.href = addressWith({ view: link.dataset.view });
    link.setAttribute("aria-current", link.dataset.view === (state.view || "overview"));
  }
}

function show() {
  clearTimeout(scrollTimer);
  const state = readAddress();
  const scrolled = scrollY;
  const leftGame = lastGame;
  lastGame = undefined;
  const { view, title, top } = draw(state);
  for (const each of document.querySelectorAll("main > section")) each.hidden = each !== view;
  document.title = title ? `${title} · zbench report` : "zbench report";
  updateLinks(state);
  const scrollFor = (element) => scrollY + element.getBoundingClientRect().top - byId("views").offsetHeight;
  if (history.state && state.view !== "games") scrollTo(0, history.state.scroll);
  // From game to game, the links that lead there stay where they are, if they are in view.
  else if (leftGame && lastGame && !top) scrollTo(0, Math.min(scrolled, scrollFor(byId("steps"))));
  else scrollTo(0, top ? scrollFor(top) : 0);
  if (state.view === "games" && leftGame) returnToRow(placeOf(leftGame, gamesFor(state)));
}

// The list stays as it was left if the row is in view. Otherwise it starts at that row.
function returnToRow(place) {
  if (place < 0) return;
  const row = () => byId("list").querySelector(`[data-place="${place}"]`);
  const box = row()?.getBoundingClientRect();
  if (!box || box.top < 0 || box.bottom > innerHeight) {
    history.replaceState(null, "", addressWith({ at: place }));
    show();
  }
  row().focus({ preventScroll: true });
}

// The list's place goes into the address. That of another view goes into its entry in the history.
function keepPlace() {
  clearTimeout(scrollTimer);
  const state = readAddress();
  if (state.view !== "games") return history.replaceState({ scroll: scrollY }, "");
  history.replaceState(null, "", addressWith({ at: placeOnScreen() }));
  updateLinks(state);
}

function onClick(event) {
  const link = event.target.closest("a");
  if (!link) return;
  keepPlace();
  const { number } = link.dataset;
  if (number) link.href = addressOf(GAMES.find((game) => game.number === Number(number)));
  // A link to the present address changes nothing that the browser would report.
  if (link.hash !== location.hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.replaceState(null, "");
  show();
}

// Typing makes one step in the history, however many letters it takes.
function onFilter(name) {
  const continues = name === "search" && readAddress().search;
  const address = addressWith({ [name]: byId(`filter-${name}`).value, at: "" });
  history[continues ? "replaceState" : "pushState"](null, "", address);
  show();
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || !lastGame) return;
  byId(KEYS[event.key])?.click();
}

history.scrollRestoration = "manual";
if (GAMES.length > 0) {
  fillFilters();
  for (const name of FILTERS) byId(`filter-${name}`).addEventListener("input", () => onFilter(name));
}
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(keepPlace, SCROLL_PAUSE_MS);
});
addEventListener("click", onClick);
addEventListener("keydown", onKey);
addEventListener("hashchange", show);
// Coming back from another page, a browser puts old values into the controls after scripts have run.
addEventListener("pageshow", show);
show();
