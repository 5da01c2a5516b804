// One game, turn by turn.

const TURN_TITLES = { experiment: "Experiment", submit: "Submission", prose: "Guess in prose", invalid: "Invalid reply" };
const BITS_NAMES = ["bits gained", "bits expected"];

// A bare task id also finds a run with another seed than 0.
function findGame({ arm, task }) {
  const own = GAMES.filter((game) => game.arm === arm);
  return own.find((game) => [game.task, `${game.item.id}@${game.repeat}`].includes(task)) ??
    own.find((game) => game.item.id === task);
}

function bitsView(values) {
  const longest = Math.max(1, ...values);
  return html("div", { class: "bits" },
    values.map((value, k) => [
      html("span", {}, BITS_NAMES[k]),
      html("span", { class: "number" }, value.toFixed(2)),
      html("span", { class: "bar", style: `width: ${(100 * value) / longest}%` }),
    ]));
}

function moveView(turn, scenes) {
  if (turn.action === "experiment") return [sceneView(turn), bitsView(turn.bits)];
  if (turn.action === "prose") {
    const verdict = html("b", {}, turn.correct ? "✓ Called correct: " : "✗ Called wrong: ");
    return [html("p", {}, verdict, turn.rule), turn.scene && sceneView(turn)];
  }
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
  const [phrase, chance] = turn.leader || [];
  const leader = turn.leader &&
    html("div", {}, html("b", {}, chance ? `${(100 * chance).toFixed(1)}% ` : "<0.1% "), index.phrases[phrase]);
  const alive = `${counted(turn.alive || 0, "rule")} alive before it${turn.alive ? ", led by:" : "."}`;
  return html("div", { class: "turn", ...(turn.number && { "data-scene": turn.number }) },
    html("div", {}, html("h4", {}, `${number}. ${turn.given ? "Given experiment" : TURN_TITLES[turn.action]}`), moveView(turn, scenes),
      (turn.remarks || []).map((sentence) => html("p", {}, sentence))),
    html("div", { class: "note" }, alive, leader),
    [["Thought", turn.thought], ["Reply", turn.reply]].map(([name, text]) =>
      text && html("details", {}, html("summary", {}, name), html("pre", {}, text))));
}

// The links are never made anew, so that they keep their places and the focus.
function showSteps(game, state) {
  const listed = gamesFor(state);
  const place = placeOf(game, listed);
  byId("back").href = addressWith({ view: "games" });
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    const other = place >= 0 && listed[place + step];
    byId(id).href = other ? addressOf(other) : location.hash;
    byId(id).setAttribute("aria-disabled", !other);
  }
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

function accountView(game, { title, sentences, contradicted }) {
  const link = (scene) => html("a", { href: addressWith({ game: { ...game, scene } }) }, `Scene #${scene}`);
  return html("div", { id: "why" },
    html("h3", {}, title, " ", game.outcome === "loss" && causeTag(game)),
    sentences.map((sentence) => html("p", {}, sentence)),
    contradicted.length > 0 && html("p", { class: "links" }, contradicted.map(link)));
}

function showGame(game, state) {
  const details = JSON.parse(byId(`data-${game.number}`).textContent);
  const { tier, family, english, rule } = game.item;
  const seeds = details.seeds;
  const scenes = [...seeds, ...details.turns.filter((turn) => turn.scene)];
  const hints = details.hints ? `, hints used: ${details.hints}` : "";
  const title = `${game.arm}, ${game.task}: ${OUTCOMES[game.outcome]}`;
  showSteps(game, state);
  setChildren("game-head",
    html("h2", {}, title),
    html("p", {}, `The hidden rule (${tier}, ${family}${hints}): `, html("b", {}, index.phrases[english])),
    html("p", {}, html("code", {}, rule)),
    accountView(game, details.account),
    twinsView(game));
  setChildren("turns",
    seeds.length > 0 && html("div", { class: "turn" }, html("div", {}, html("h4", {}, "Seeds"),
      seeds.map((seed) => html("div", { "data-scene": seed.number }, sceneView(seed))))),
    details.turns.map((turn, k) => turnView(turn, k + 1, scenes)));
  const sought = byId("turns").querySelector(`[data-scene="${Number(state.game.scene)}"]`);
  sought?.classList.add("sought");
  return { title, top: sought };
}
