// Making elements, and the report's data. Every string from a run reaches the page through append,
// as a text node, and never as HTML.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const setChildren = (id, ...children) => fill(byId(id), {}, children);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const index = JSON.parse(byId("index").textContent);
const OUTCOMES = { win: "✓ won", loss: "✗ lost", unfinished: "… unfinished" };

// In the order of their items, so that the arms' games of one item are neighbours.
const GAMES = index.games
  .map(([arm, item, repeat, outcome, experiments, cause, isCounted], number) => ({
    number,
    arm: index.arms[arm],
    item: index.items[item],
    itemNumber: item,
    repeat,
    task: repeat === "0" ? index.items[item].id : `${index.items[item].id}@${repeat}`,
    outcome,
    experiments,
    cause,
    isCounted,
  }))
  .sort((a, b) => a.itemNumber - b.itemNumber);

const causeName = (cause) => (cause === "prior" ? "won beyond its evidence" : cause);
const causeTag = ({ cause }) => cause && html("span", { class: `cause ${cause}` }, causeName(cause));
