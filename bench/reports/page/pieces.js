// Scenes. The standard pieces are drawn, and any others are given in words. "@" is a piece's place.

const FILLS = { RED: "#d9482b", BLUE: "#1f6fc4", GREEN: "#7bd3a8", YELLOW: "#f5df4d" };
const SIDES = { SMALL: 19, MEDIUM: 27, LARGE: 36 };
// Corners in a unit square, upright, and where the color's letter goes.
const SHAPES = {
  PYRAMID: { corners: [[0, 1], [0.5, 0], [1, 1]], letter: [0.5, 0.68] },
  BLOCK: { corners: [[0, 0], [1, 0], [1, 1], [0, 1]], letter: [0.5, 0.5] },
  WEDGE: { corners: [[0, 0], [1, 1], [0, 1]], letter: [0.34, 0.7] },
};

const canDraw = ({ color, shape, size, orientation }) =>
  Object.hasOwn(FILLS, color) && Object.hasOwn(SHAPES, shape) && Object.hasOwn(SIDES, size) &&
  ["UPRIGHT", "FLAT"].includes(orientation);

function drawing({ color, shape, size, orientation }) {
  const long = SIDES[size] * 1.15;
  const short = SIDES[size] * 0.85;
  const place = ([x, y]) =>
    orientation === "UPRIGHT"
      ? [23 + (x - 0.5) * short, 44 - (1 - y) * long]
      : [23 + (0.5 - y) * long, 44 - (shape === "WEDGE" ? x : 1 - x) * short];
  const [x, y] = place(SHAPES[shape].letter);
  const ink = color === "RED" || color === "BLUE" ? "white" : "black";
  return svg("svg", { viewBox: "0 0 46 46", "aria-hidden": "true" },
    svg("polygon", { points: SHAPES[shape].corners.map(place).join(" "), fill: FILLS[color], stroke: "black" }),
    svg("text", { x, y: y + 3.2, fill: ink, "font-size": 9, "font-weight": 700, "text-anchor": "middle" }, color[0]));
}

function pieceView(number) {
  const { "@": place, ...piece } = index.pieces[number];
  const name = place && html("small", {}, place);
  const words = Object.entries(piece).map(([attribute, value]) => html("div", { title: attribute }, `${value}`.toLowerCase()));
  if (!canDraw(piece)) return html("div", { class: "piece words" }, name, words);
  return html("div", { class: "piece" }, name, drawing(piece), words);
}

function sceneView({ scene, label = false, number }) {
  return html("div", { class: "scene" },
    html("span", { class: `label ${label}` }, number ? `#${number} ${label}` : `${label}`), scene.map(pieceView));
}
