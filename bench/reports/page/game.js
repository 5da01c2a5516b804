// One game, turn by turn.

const TURN_TITLES = { experiment: "Experiment", submit: "Submission", invalid: "Invalid reply" };

// A bare task id also finds a run with another seed than 0.
function findGame({ arm, task }) {
  const own = GAMES.filter((game) => game.arm === arm);
  return own.find((game) => [game.task, `${game.item.id}@${game.repeat}`].includes(task)) ??
    own.find((game) => game.item.id === task);
}

function bitsView(values) {
  const longest = Math.max(1, ...values);
  return html("div", { class: "bits" },
    ["bits gained", "bits expected", "best on offer"].map((name, k) => [
      html("span", {}, name),
      html("span", { class: "number" }, values[k].toFixed(2)),
      html("span", { class: "bar", style: `width: ${(100 * values[k]) / longest}%` }),
    ]));
}

function moveView(turn, scenes) {
  if (turn.action === "experiment") return [sceneView(turn), bitsView(turn.bits)];
  const rule = turn.rule && html("p", {}, html("code", {}, turn.rule));
  if (turn.action === "invalid") return [rule, html("p", {}, turn.error || "The reply was not valid.")];
  const clashes = (turn.contradicts || []).map((number) => sceneView(scenes[number - 1]));
  return [
    html("p", {}, html("b", {}, turn.correct ? "✓ Correct: " : "✗ Wrong: "), turn.english),
    rule,
    clashes.length > 0 && html("div", { class: "clash" }, "It contradicts what was already shown:", clashes),
    turn.scene && html("div", {}, "The counterexample:", sceneView(turn)),
  ];
}

function turnView(turn, number, scenes) {
  const leaders = turn.leaders.map(([phrase, chance]) =>
    html("li", {}, html("b", {}, `${(100 * chance).toFixed(1)}% `), index.phrases[phrase]));
  return html("div", { class: "turn" },
    html("div", {}, html("h4", {}, `${number}. ${TURN_TITLES[turn.action]}`), moveView(turn, scenes)),
    html("div", { class: "note" }, `${turn.alive} alive before it, led by:`, html("ol", {}, leaders)),
    turn.reasoning && html("details", {}, html("summary", {}, "Reasoning"), html("pre", {}, turn.reasoning)));
}

function stepsView(game, state) {
  const listed = gamesFor(state);
  const place = listed.indexOf(game);
  const step = (other, id, text) => place >= 0 && other && html("a", { id, href: addressOf(other) }, text);
  return html("p", { class: "links" },
    html("a", { id: "back", href: addressWith({ view: "games" }) }, "Back to the list ", html("kbd", {}, "Esc")),
    step(listed[place - 1], "previous", ["Previous ", html("kbd", {}, "p")]),
    step(listed[place + 1], "next", ["Next ", html("kbd", {}, "n")]));
}

function twinsView(game) {
  const twins = GAMES.filter((other) => other.item === game.item);
  const isRepeated = (twin) => twins.some((other) => other !== twin && other.arm === twin.arm);
  const repeatName = ({ repeat }) => (/^-?\d+$/.test(repeat) ? `seed ${repeat}` : repeat);
  const name = (twin) => (isRepeated(twin) ? `${twin.arm} (${repeatName(twin)})` : twin.arm);
  return twins.length > 1 && html("p", { id: "twins", class: "links" }, "The same game:",
    twins.map((twin) => html("a", { href: addressOf(twin), "aria-current": twin === game },
      `${name(twin)}: ${OUTCOMES[twin.outcome]}`)));
}

function whyView(game, details) {
  const replays = (details.replays || []).map((won, k) =>
    html("li", {}, html("b", {}, OUTCOMES[won ? "win" : "loss"]), index.replays[k]));
  return details.why && html("div", { id: "why" },
    html("h3", {}, game.outcome === "loss" ? "Why it was lost " : "Why it is unfinished ", causeTags(game)),
    details.why.map((sentence) => html("p", {}, sentence)),
    replays.length > 0 && html("ol", { class: "note" }, replays));
}

function showGame(game, state) {
  const details = JSON.parse(byId(`data-${game.number}`).textContent);
  const { tier, family, english, rule } = game.item;
  const scenes = [...details.seeds, ...details.turns.filter((turn) => turn.scene)];
  const hints = details.hints ? `, hints used: ${details.hints}` : "";
  const title = `${game.arm}, ${game.task}: ${OUTCOMES[game.outcome]}`;
  setChildren("game-head",
    stepsView(game, state),
    html("h2", {}, title),
    twinsView(game),
    html("p", {}, `The hidden rule (${tier}, ${family}${hints}): `, html("b", {}, index.phrases[english])),
    html("p", {}, html("code", {}, rule)),
    whyView(game, details));
  setChildren("turns",
    html("div", { class: "turn" }, html("div", {}, html("h4", {}, "Seeds"), details.seeds.map(sceneView))),
    details.turns.map((turn, k) => turnView(turn, k + 1, scenes)));
  return { title };
}
