// Ticks of time, under a flame chart and under the strip of windows.
import { html } from "./elements.js";
import { fittingUnit } from "./figures.js";
import { AFTER } from "./profile.js";
import { ONE } from "./settings.js";

/** The least room between ticks, in pixels. */
const TICK_SPACING = 90;

/**
 * A round step, and how to write its multiples.
 * @param {number} least
 * @param {string} unit
 */
export function chooseStep(least, unit) {
  const [name, size, givenSize] = fittingUnit(least * 20, unit);
  const wanted = (least * givenSize) / size;
  const power = 10 ** Math.floor(Math.log10(wanted));
  const round = power * ([1, 2, 5].find((digit) => digit * power >= wanted) ?? 10);
  const decimals = Math.min(Math.max(-Math.floor(Math.log10(round)), 0), 20);
  /** @param {number} count of steps */
  const label = (count) =>
    `${(count * round).toLocaleString("en-US", { maximumFractionDigits: decimals })} ${name}`;
  return { step: (round * size) / givenSize, label };
}

/**
 * Puts ticks in an element. Each stretch is a part of the axis over which time is proportional.
 * @param {HTMLElement} element
 * @param {{left: number, width: number, time: number}[]} stretches in order; lengths are in pixels
 * @param {number} width
 * @param {number} timePerPixel
 * @param {string} unit
 */
export function drawTicks(element, stretches, width, timePerPixel, unit) {
  const { step, label } = chooseStep(TICK_SPACING * timePerPixel, unit);
  const ticks = [];
  let free = -0.5;
  for (const { left, width: length, time } of stretches) {
    const right = Math.min(left + length, width - TICK_SPACING / 2);
    for (
      let count = Math.ceil((time + Math.max(free - left, 0) * timePerPixel) / step);
      ;
      count++
    ) {
      const x = left + (count * step - time) / timePerPixel;
      if (!(x < right)) break;
      const tick = html("span", {}, label(count));
      tick.style.left = `${x}px`;
      ticks.push(tick);
      free = x + TICK_SPACING * 0.75;
    }
  }
  element.replaceChildren(...ticks);
}

/**
 * Draws the axis of a flame chart, or empties it for any other layout.
 * @param {HTMLElement} element
 * @param {import("./layout.js").Layout} layout
 * @param {import("./settings.js").Settings} settings
 */
export function drawChartAxis(element, layout, settings) {
  const pane = layout.panes.find(({ part }) => part.tree.isChart && part.column === AFTER);
  element.replaceChildren();
  if (!pane) return;
  const { segments } = pane.part.tree.profile;
  const factor = Number(settings.factor) / Number(ONE * settings.divisor);
  const perWeight = (Number(settings.quantum) / Number(ONE)) * (settings.axisSeconds || factor);
  const start = layout.zoom?.box.start ?? 0;
  const stretches = [];
  for (let i = 0; i < segments.length; i += 3) {
    const [position, length, time] = segments.slice(i, i + 3);
    stretches.push({
      left: (position - start) * pane.scale,
      width: length * pane.scale,
      time: time * perWeight,
    });
  }
  drawTicks(
    element,
    stretches,
    pane.width,
    perWeight / pane.scale,
    settings.axisSeconds ? "s" : settings.unit,
  );
}
