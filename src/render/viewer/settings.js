// What fg-svg's options and the profile's facts ask of the viewer, as svg/viewer.c writes it.

/** Exact amounts are counts of billionths. */
export const ONE = 1000000000n;

/** @param {string | undefined} text a decimal number; none is zero */
function parseAmount(text = "0") {
  const [whole, fraction = ""] = text.split(".");
  return BigInt(whole + fraction.padEnd(9, "0"));
}

/** @param {string} id */
export function textOf(id) {
  return document.getElementById(id)?.textContent ?? "";
}

/** What --nameattr gave each name, by the name's id. */
function readExtras() {
  const elements = /** @type {NodeListOf<SVGElement>} */ (document.querySelectorAll(".fg-extra"));
  return new Map(
    Array.from(elements, ({ dataset: { name, link = "", target = "_top", note = "" } }) => [
      Number(name),
      { link, target, note },
    ]),
  );
}

export function readSettings() {
  const data = document.getElementById("fg-settings")?.dataset ?? {};
  return {
    /** The amount that a weight of 1 stands for. */
    quantum: parseAmount(data.quantum),
    /** What the whole width stands for, which --total can make more than the profile. */
    whole: parseAmount(data.whole),
    /** The total before the profile was filtered, or 0. */
    original: parseAmount(data.original),
    factor: parseAmount(data.factor),
    divisor: BigInt(data.divisor ?? 1),
    unit: data.unit ?? "",
    nameType: data.nameType ?? "",
    font: getComputedStyle(/** @type {Element} */ (document.getElementById("frames"))).fontFamily,
    fontSize: Number(data.fontSize),
    rowHeight: Number(data.rowHeight),
    isIcicle: "icicle" in data,
    isReversed: "reversed" in data,
    isOffCpu: "offCpu" in data,
    hasOwnBackground: "background" in data,
    /** How a name's colours are chosen among: "name", "state", "waker", "random" or "change". */
    colouring: data.colouring ?? "name",
    colourSummary: data.colourSummary ?? "",
    /** Of growth, no change and shrinkage. */
    changeColours: (data.changeColours ?? "").split(" ").map((text) => parseInt(text, 16)),
    highlightColour: data.highlight ? parseInt(data.highlight, 16) : null,
    /** When the first window began, in milliseconds since 1970. */
    epoch: data.epoch ? Number(data.epoch) : null,
    axisCaption: data.axisCaption ?? "",
    /** What a weight of 1 stands for on a flame chart's axis, in seconds; 0 if it is not known. */
    axisSeconds: Number(data.axisSeconds ?? 0),
    extras: readExtras(),
  };
}

/** @typedef {ReturnType<typeof readSettings>} Settings */
