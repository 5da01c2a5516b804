// The list of games, and its filters.

const PAGE_LENGTH = 200;

const COUNTED_TIERS = "(in the win rate)";

const plain = (text) => text.toLowerCase().replace(/\s+/g, " ").trim();

// A phrase is sought in the rule and the family. A task id is matched only from its start, or that
// of its last part, since its digits would otherwise match any number.
function isFound(item, phrase) {
  item.searched ??= [item.family, index.phrases[item.english], item.rule].map(plain);
  const id = plain(item.id);
  const lastPart = phrase.length >= 4 && id.split("-").at(-1).startsWith(phrase);
  return id.startsWith(phrase) || lastPart || item.searched.some((text) => text.includes(phrase));
}

function gamesFor({ arm, tier, family, outcome, cause, search }) {
  const allows = (wanted, value) => !wanted || wanted === value;
  const phrase = plain(search);
  return GAMES.filter((game) =>
    allows(arm, game.arm) &&
    (tier === COUNTED_TIERS ? game.isCounted : allows(tier, game.item.tier)) &&
    allows(family, game.item.family) &&
    allows(outcome, game.outcome) &&
    allows(cause, game.cause) &&
    isFound(game.item, phrase));
}

// A game's place in a list. One that was reached from its twin has that twin's place.
function placeOf(game, listed) {
  return listed.includes(game) ? listed.indexOf(game) : listed.findIndex((other) => other.item === game.item);
}

function fillFilters() {
  const offered = {
    arm: index.arms,
    tier: [COUNTED_TIERS, ...index.items.map((item) => item.tier)],
    family: index.items.map((item) => item.family),
    outcome: Object.keys(OUTCOMES),
    cause: index.causes,
  };
  for (const [name, values] of Object.entries(offered)) {
    const options = [...new Set(values)].map((value) => html("option", { value }, name === "cause" ? causeName(value) : value));
    setChildren(`filter-${name}`, html("option", { value: "" }, "any"), options);
  }
}

// Sets the controls, and returns a sentence for each value that one of them does not offer.
function showFilters(state) {
  return FILTERS.flatMap((name) => {
    const control = byId(`filter-${name}`);
    if (control.value !== state[name] || control.selectedIndex === -1) control.value = state[name];
    if (control.selectedIndex !== -1) return [];
    return [`This report has no games with the ${name} “${state[name]}”.`];
  });
}

function gameRow(game, place) {
  return html("a", { href: addressOf(game), "data-place": place, "data-number": game.number },
    html("b", {}, OUTCOMES[game.outcome]),
    html("span", { class: "who" }, game.arm),
    html("code", {}, game.task),
    html("span", { class: "note" }, `${game.item.tier}, ${counted(game.experiments, "experiment")}`),
    html("span", {}, causeTag(game)),
    html("span", { class: "rule" }, index.phrases[game.item.english]));
}

function placeInList(state, total) {
  return Math.max(0, Math.min(Number.parseInt(state.at, 10) || 0, total - 1));
}

function showList(state) {
  const unknown = showFilters(state);
  const games = gamesFor(state);
  const place = placeInList(state, games.length);
  const start = place - (place % PAGE_LENGTH);
  const end = Math.min(start + PAGE_LENGTH, games.length);
  const part = games.length > PAGE_LENGTH ? `; these are ${start + 1} to ${end}` : "";
  const cleared = Object.fromEntries([...FILTERS, "at"].map((name) => [name, ""]));
  const pageLink = (at, text) => html("a", { href: addressWith({ at }) }, text);
  setChildren("count",
    unknown.join(" ") || `${counted(games.length, "game")}${part}.`,
    FILTERS.some((name) => state[name]) && [" ", html("a", { href: addressWith(cleared) }, "Clear the filters")]);
  setChildren("list", games.slice(start, end).map((game, k) => gameRow(game, start + k)));
  setChildren("pages",
    start > 0 && pageLink(start - PAGE_LENGTH, "← Earlier games"),
    end < games.length && pageLink(end, "Later games →"));
  const chosen = FILTERS.map((name) => state[name]).filter(Boolean).join(", ");
  return { title: chosen ? `Games: ${chosen}` : "Games", top: place > start && byId("list").children[place - start] };
}

// The place of the first row whose middle is below the navigation bar.
function placeOnScreen() {
  const edge = byId("views").getBoundingClientRect().bottom;
  const isInView = (row) => row.getBoundingClientRect().top + row.offsetHeight / 2 > edge;
  return Number([...byId("list").children].find(isInView)?.dataset.place ?? 0);
}
