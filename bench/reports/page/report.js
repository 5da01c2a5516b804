"use strict";
// Every string from a run reaches the page through append, as a text node, and never as HTML.

const MOST_LISTED = 500;
const FILLS = { RED: "#d9482b", BLUE: "#1f6fc4", GREEN: "#7bd3a8", YELLOW: "#f5df4d" };
const SIDES = { SMALL: 19, MEDIUM: 27, LARGE: 36 };
// Corners in a unit square, upright, and where the color's letter goes.
const SHAPES = {
  PYRAMID: { corners: [[0, 1], [0.5, 0], [1, 1]], letter: [0.5, 0.68] },
  BLOCK: { corners: [[0, 0], [1, 0], [1, 1], [0, 1]], letter: [0.5, 0.5] },
  WEDGE: { corners: [[0, 0], [1, 1], [0, 1]], letter: [0.34, 0.7] },
};
const OUTCOMES = { win: "✓ won", loss: "✗ lost", unfinished: "… open" };

const byId = (id) => document.getElementById(id);
const index = JSON.parse(byId("index").textContent);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function piece(number) {
  const [color, shape, size, orientation] = index.pieces[number];
  const long = SIDES[size] * 1.15, short = SIDES[size] * 0.85;
  const place = ([x, y]) =>
    orientation === "UPRIGHT"
      ? [23 + (x - 0.5) * short, 44 - (1 - y) * long]
      : [23 + (0.5 - y) * long, 44 - (shape === "WEDGE" ? x : 1 - x) * short];
  const [x, y] = place(SHAPES[shape].letter);
  const ink = color === "RED" || color === "BLUE" ? "white" : "black";
  return html("div", { class: "piece" },
    svg("svg", { viewBox: "0 0 46 46", "aria-hidden": "true" },
      svg("polygon", { points: SHAPES[shape].corners.map(place).join(" "), fill: FILLS[color], stroke: "black" }),
      svg("text", { x, y: y + 3.2, fill: ink, "font-size": 9, "font-weight": 700, "text-anchor": "middle" }, color[0])),
    [color, shape, size, orientation].map((word) => html("div", {}, word.toLowerCase())));
}

function scene({ scene: pieces, label = false, number }) {
  return html("div", { class: "scene" },
    html("span", { class: `label ${label}` }, `#${number} ${label}`), pieces.map(piece));
}

function bits(values) {
  const longest = Math.max(1, ...values);
  return html("div", { class: "bits" },
    ["bits gained", "bits expected", "best on offer"].flatMap((name, k) => [
      html("span", {}, name),
      html("span", { class: "number" }, values[k].toFixed(2)),
      html("span", { class: "bar", style: `width: ${(100 * values[k]) / longest}%` }),
    ]));
}

function move(turn, scenes) {
  if (turn.action === "experiment") return [scene(turn), bits(turn.bits)];
  const rule = turn.rule && html("p", {}, html("code", {}, turn.rule));
  if (turn.action === "invalid") return [rule, html("p", {}, turn.error || "The reply was not valid.")];
  const clashes = (turn.contradicts || []).map((number) => scene(scenes[number - 1]));
  return [
    html("p", {}, html("b", {}, turn.correct ? "✓ Correct: " : "✗ Wrong: "), turn.english),
    rule,
    clashes.length > 0 && html("div", { class: "clash" }, "It contradicts what was already shown:", clashes),
    turn.scene && html("div", {}, "The counterexample:", scene(turn)),
  ];
}

function turnView(turn, number, scenes) {
  const title = { experiment: "Experiment", submit: "Submission", invalid: "Invalid reply" }[turn.action];
  const leaders = turn.leaders.map(([phrase, chance]) =>
    html("li", {}, html("b", {}, `${(100 * chance).toFixed(1)}% `), index.phrases[phrase]));
  return html("div", { class: "turn" },
    html("div", {}, html("h4", {}, `${number}. ${title}`), move(turn, scenes)),
    html("div", { class: "note" }, `${turn.alive} alive before it, led by:`, html("ol", {}, leaders)),
    turn.reasoning && html("details", {}, html("summary", {}, "Reasoning"), html("pre", {}, turn.reasoning)));
}

function openGame() {
  const [, arm, number] = location.hash.match(/^#game-(\d+)-(\d+)$/) || [];
  const data = byId(`data-${arm}-${number}`);
  if (!data) return;
  const game = JSON.parse(data.textContent);
  const [id, tier, outcome, , phrase] = index.arms[arm].games[number];
  const scenes = [...game.seeds, ...game.turns.filter((turn) => turn.scene)];
  const hints = game.hints ? `, hints used: ${game.hints}` : "";
  byId("game").replaceChildren(
    html("h3", {}, `${index.arms[arm].name}, ${id}: ${OUTCOMES[outcome]}`),
    html("p", {}, `The hidden rule (${tier}, ${game.family}${hints}): `, html("b", {}, index.phrases[phrase])),
    html("p", {}, html("code", {}, game.rule)),
    html("div", { class: "turn" }, html("div", {}, html("h4", {}, "Seeds"), game.seeds.map(scene))),
    ...game.turns.map((turn, k) => turnView(turn, k + 1, scenes)));
  byId("arm").value = arm;
  listGames();
  byId("game").focus({ preventScroll: true });
  byId("game").scrollIntoView();
}

function listGames() {
  const [arm, wantedTier, wantedOutcome, search] = ["arm", "tier", "outcome", "search"].map((id) => byId(id).value);
  const found = [...index.arms[arm].games.entries()].filter(([, [id, tier, outcome, , phrase]]) =>
    [tier, ""].includes(wantedTier) && [outcome, ""].includes(wantedOutcome) &&
    `${id} ${index.phrases[phrase]}`.toLowerCase().includes(search.trim().toLowerCase()));
  byId("count").textContent = `Games: ${found.length}` + (found.length > MOST_LISTED ? `; the first ${MOST_LISTED} are listed` : "");
  byId("list").replaceChildren(...found.slice(0, MOST_LISTED).map(([number, [id, tier, outcome, experiments, phrase]]) => {
    const href = `#game-${arm}-${number}`;
    return html("a", href === location.hash ? { href, "aria-current": "true" } : { href },
      html("b", {}, OUTCOMES[outcome]), html("code", {}, id), html("span", {}, tier),
      html("span", { class: "note" }, `${experiments} exp.`), html("span", {}, index.phrases[phrase]));
  }));
}

byId("arm").append(...index.arms.map((arm, k) => html("option", { value: k }, arm.name)));
for (const id of ["arm", "tier", "outcome", "search"]) byId(id).addEventListener("input", listGames);
window.addEventListener("hashchange", openGame);
listGames();
openGame();
