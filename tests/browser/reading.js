// A small profile, and ways to read what the viewer shows, for the tests of its interaction.
"use strict";

const { tab } = require("./harness.js");

const PROFILE = `# fg v=1 unit=calls 0
main;parse;lex 30
main;parse;parse;lex 10
main;parse 10
main;render;Paint 40
main 10
`;

/** One stack, of the frames f0, f1 and so on. */
const tower = (depth) => Array.from({ length: depth }, (_, i) => `f${i}`).join(";");

const button = (id) => ({ selector: `#${id}` });
const status = () => tab.text("#status");
const result = () => tab.text("#result");
const current = async () => (await tab.texts("#status b")).join().trim();
const shows = async (name) => (await tab.names()).includes(name);
const hash = async () => new URL(await tab.url()).hash;
const historyLength = () => tab.evaluate(() => history.length);

/** The graph's labels as the eye reads them: a text for each row, from the top. */
async function picture() {
  const rows = new Map();
  for (const { text, y } of (await tab.labels()).sort((a, b) => a.y - b.y || a.x - b.x))
    rows.set(y, rows.has(y) ? `${rows.get(y)} ${text}` : text);
  return [...rows.values()];
}

/** The table's rows that are in view, each as the texts of its cells. */
function tableRows(selector = "#rows .row") {
  const read = (wanted) =>
    [...document.querySelectorAll(wanted)].map((row) =>
      [...row.querySelectorAll("span, b")].map((cell) => cell.textContent).join(" "),
    );
  return tab.evaluate(read, selector);
}

const tableNames = (selector) => tableRows(selector).then((rows) => rows.map((row) => row.split(" ").at(-1)));
const row = (name) => ({ selector: "#rows .row > :last-child span", text: name });

/** A canvas's colour at a point of the window, as "#rrggbb". */
function colourAt({ x, y }, selector = "#graph canvas") {
  const read = (wanted, pointX, pointY) => {
    const canvas = document.querySelector(wanted);
    const { left, top } = canvas.getBoundingClientRect();
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(canvas, -Math.floor(pointX - left), -Math.floor(pointY - top));
    const channels = [...copy.getImageData(0, 0, 1, 1).data].slice(0, 3);
    return `#${channels.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
  };
  return tab.evaluate(read, selector, x, y);
}

/** The colour of the box that has this label, just left of the text. */
async function colourOf(text) {
  const { x, y } = await tab.label(text);
  return colourAt({ x: x - 3, y });
}

/** Whether all of an element is in the window, with none of its content cut off. */
function isWhollyVisible(selector) {
  const read = (wanted) => {
    const element = document.querySelector(wanted);
    const { left, top, right, bottom, width } = element.getBoundingClientRect();
    const isInWindow = width > 0 && left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
    const isCut = element.scrollHeight > element.clientHeight + 1 || element.scrollWidth > element.clientWidth + 1;
    return isInWindow && !isCut && element.contains(document.elementFromPoint(right - 4, bottom - 4));
  };
  return tab.evaluate(read, selector);
}

module.exports = {
  MATCH_COLOUR: "#00795f",
  PROFILE,
  button,
  colourAt,
  colourOf,
  current,
  hash,
  historyLength,
  isWhollyVisible,
  picture,
  result,
  row,
  shows,
  status,
  tableNames,
  tableRows,
  tower,
};
