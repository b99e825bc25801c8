// Profiles from a seed. A stack is { frames, weights }, with one weight, or one before and one after.
"use strict";

/** Gives whole numbers below a limit. */
function randomSource(seed) {
  let state = seed;
  return (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
}

/** A few dozen stacks of few functions, so that they recur and have many callers. */
function smallProfile(seed, { count = 40, recurs = true, weigh = (random) => [4 + random(30)] } = {}) {
  const random = randomSource(seed);
  return Array.from({ length: count }, () => {
    const frames = Array.from({ length: 1 + random(5) }, () => "abcdefg"[random(7)]);
    return { frames: ["main", ...(recurs ? frames : new Set(frames))], weights: weigh(random) };
  });
}

/**
 * Too many frames to keep whole. Half of the weight is in a few wide stacks. The rest is in thin
 * ones, of which three in five go through "allocate", most of them from "create".
 */
function largeProfile(seed, weigh = (random, weight) => [weight]) {
  const random = randomSource(seed);
  const thin = Array.from({ length: 110000 }, () => {
    const frames = ["main", "abc"[random(3)], ...Array.from({ length: 4 }, () => `f${random(2000)}`)];
    if (random(5) < 3) frames.push(...(random(4) > 0 ? ["create"] : []), "allocate", ...(random(2) ? ["zero"] : []));
    return { frames, weights: weigh(random, 1) };
  });
  const wide = smallProfile(seed, { weigh: (source) => weigh(source, 1000 + source(3500)) });
  wide[0].frames.push("allocate");
  return thin.concat(wide);
}

/** Ends some stacks in the kernel, and some in a wait. */
function withWaits(stacks) {
  const kernel = ["entry_SYSCALL_64", "schedule"];
  const endings = [[], kernel, [...kernel, "[blocked]"], ["[runnable]"], ["futex_[k]", "[blocked]"]];
  return stacks.map(({ frames, weights }, i) => ({ frames: frames.concat(endings[i % endings.length]), weights }));
}

function foldedText(stacks, facts = "") {
  const isDifferential = stacks[0]?.weights.length > 1;
  const lines = stacks.map(({ frames, weights }) => `${frames.join(";")} ${weights.join(" ")}\n`);
  return `# fg v=1 ${isDifferential ? "diff=1 " : ""}unit=calls ${facts}${isDifferential ? " 0" : ""} 0\n${lines.join("")}`;
}

/** Deals the stacks into windows of a second. */
function inWindows(stacks, count) {
  return Array.from({ length: count }, (_, window) => stacks.filter((_, i) => i % count === window));
}

function windowedText(windows) {
  const total = (stacks) => stacks.reduce((sum, { weights }) => sum + weights[0], 0);
  return windows.map((stacks, i) => foldedText(stacks, `total=${total(stacks)} duration=1 window=${i}`)).join("");
}

module.exports = { foldedText, inWindows, largeProfile, smallProfile, windowedText, withWaits };
