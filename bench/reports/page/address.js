// The address holds all that a reader has chosen, and the page is drawn from it alone:
//
//   #games?arm=forgetful&tier=T3&outcome=loss&at=40     the list, from its row 40 on
//   #game?arm=greedy&task=dev-9c51&from=forgetful&...   a game; `from` is the list's arm, if another
//   #families?sort=arm:forgetful&order=down&...         every view carries the others' choices along

const FILTERS = ["arm", "tier", "family", "outcome", "cause", "search"];
const CHOICES = [...FILTERS, "at", "sort", "order"];

function readAddress() {
  const [, view, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  const given = new URLSearchParams(query);
  const state = Object.fromEntries(CHOICES.map((name) => [name, given.get(name) ?? ""]));
  if (view !== "game") return { ...state, view };
  const game = { arm: state.arm, task: given.get("task") ?? "", scene: given.get("scene") };
  return { ...state, view, game, arm: given.get("from") ?? state.arm };
}

// The present address with some changes.
function addressWith(changes) {
  const state = { ...readAddress(), ...changes };
  let pairs = CHOICES.filter((name) => state[name]).map((name) => [name, state[name]]);
  if (state.view === "game") {
    const from = state.arm === state.game.arm ? [] : [["from", state.arm]];
    const others = pairs.filter(([name]) => name !== "arm");
    const scene = state.game.scene ? [["scene", state.game.scene]] : [];
    pairs = [["arm", state.game.arm], ["task", state.game.task], ...scene, ...from, ...others];
  }
  return `#${state.view}${pairs.length ? `?${new URLSearchParams(pairs)}` : ""}`;
}

const addressOf = (game) => addressWith({ view: "game", game });
