// A browser's tab that shows pictures, to be used as a reader would use it.
//
// Every action returns once the viewer has settled. An action of the mouse or a finger takes a target:
//   "parse"               the label with this text on the graph; of several, the lowest and then the leftmost
//   { selector, text }    the middle of the first such element that is displayed; `text` is optional
//   { x, y }              a point in the picture's window, such as a label from labels()
"use strict";

const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { Browser, browserName } = require("./browsers.js");
const inPage = require("./in-page.js");

/** Only detects a hang. */
const TIME_LIMIT_MS = 20000;
const DRAG_STEPS = 4;

class Tab {
  /** Puppeteer's page. */
  page;
  /** Puppeteer's frame for the picture's document, which is not the page's if it is embedded. */
  frame;
  /** What the page has thrown or written to the console. */
  errors = [];
  #browser = new Browser();
  #folder;
  #fileCount = 0;
  #size;
  #hasViewer = false;

  /** Starts again with a blank page of 1000 by 600 pixels, a light scheme and no history. */
  async reset() {
    this.#size = { width: 1000, height: 600 };
    await this.setScheme("light");
    this.errors.length = 0;
  }

  /** Sets the system's colour scheme, "light" or "dark". The page is blank afterwards. */
  async setScheme(scheme) {
    await this.page?.close();
    this.page = undefined;
    const page = (this.page = await this.#browser.newPage(scheme));
    this.frame = page.mainFrame();
    this.#hasViewer = false;
    page.setDefaultTimeout(TIME_LIMIT_MS);
    page.on("pageerror", (error) => this.errors.push(error.message));
    page.on("console", (message) => this.errors.push(message.text()));
    await page.evaluateOnNewDocument(inPage.startRecording);
    await page.setViewport(this.#size);
  }

  async close() {
    await this.#browser.close();
    if (this.#folder) fs.rmSync(this.#folder, { recursive: true });
  }

  // Files and programs

  /** Returns the new file's path. All the files are in one folder. */
  write(extension, content) {
    this.#folder ??= fs.mkdtempSync(path.join(os.tmpdir(), "fg-viewer-"));
    const file = path.join(this.#folder, `${this.#fileCount++}.${extension}`);
    fs.writeFileSync(file, content);
    return file;
  }

  /** Runs a program of FG_BUILD, such as "fg-top", and returns its output. Throws if it fails. */
  run(program, input, ...options) {
    const settings = { input, encoding: "utf8", maxBuffer: Infinity, stdio: "pipe" };
    return execFileSync(path.join(process.env.FG_BUILD, "bin", program), options, settings);
  }

  /** Returns the picture's path. */
  draw(folded, ...options) {
    return this.write("svg", this.run("fg-svg", folded, ...options));
  }

  // Documents

  open(folded, ...options) {
    return this.visit(this.draw(folded, ...options));
  }

  /** Loads a picture afresh, even if it is open already. The suffix is a query or a hash. */
  async visit(file, suffix = "") {
    await this.load(file, suffix);
    this.#hasViewer = true;
    await this.settle();
  }

  /** Loads a file that has no viewer to wait for. */
  async load(file, suffix = "") {
    const url = pathToFileURL(file).href;
    if (this.page.url().startsWith(url)) await this.page.goto("about:blank");
    this.#hasViewer = false;
    await this.page.goto(url + suffix);
    this.frame = this.page.mainFrame();
  }

  /** Loads an HTML page with the picture in an <object>. Actions and queries then go to the picture. */
  async embed(file, attributes = "", suffix = "") {
    const object = `<object data="${path.basename(file)}${suffix}" ${attributes}></object>`;
    await this.#enter(object, ".svg");
  }

  /**
   * As embed(), with an <iframe>. With a content security policy, the picture is a blob, since only
   * that inherits the page's policy.
   */
  async embedFrame(file, attributes, policy) {
    if (!policy) return this.#enter(`<iframe src="${path.basename(file)}" ${attributes}></iframe>`, ".svg");
    const bytes = `Uint8Array.from(atob("${fs.readFileSync(file, "base64")}"), (c) => c.charCodeAt(0))`;
    const url = `URL.createObjectURL(new Blob([${bytes}], { type: "image/svg+xml" }))`;
    const markup = `<meta http-equiv="Content-Security-Policy" content="${policy}">
      <iframe ${attributes}></iframe><script>document.querySelector("iframe").src = ${url}</script>`;
    return this.#enter(markup, "blob:");
  }

  async #enter(markup, partOfUrl) {
    await this.load(this.write("html", `<!doctype html><meta charset="utf-8">${markup}`));
    this.frame = await this.page.waitForFrame((frame) => frame.url().includes(partOfUrl));
    this.#hasViewer = true;
    await this.#settleSize();
  }

  /** As settle(), and until an <object> has taken the shape that its picture asks for. */
  async #settleSize() {
    await this.settle();
    if (this.frame === this.page.mainFrame()) return;
    const readShape = () => ["width", "height"].map((name) => Number(document.documentElement.getAttribute(name)));
    for (const deadline = Date.now() + TIME_LIMIT_MS; Date.now() < deadline; ) {
      const shape = await this.evaluate(readShape);
      const size = await this.page.evaluate(inPage.sizeOnceShaped, ...shape);
      const inner = await this.evaluate(() => [innerWidth, innerHeight]);
      await this.settle();
      const hasArrived = size?.every((length, i) => Math.abs(length - inner[i]) <= 1);
      if (hasArrived && String(await this.evaluate(readShape)) === String(shape)) return;
    }
    throw new Error("the embedded picture's size does not settle");
  }

  /** Does something that leaves the picture, such as following a link, and returns the new URL. */
  async leaveBy(action) {
    this.#hasViewer = false;
    await Promise.all([this.page.waitForNavigation(), action()]);
    this.frame = this.page.mainFrame();
    return this.url();
  }

  /** Changes the hash within the document, as editing the address does. */
  async setHash(hash) {
    await this.evaluate((wanted) => void (location.hash = wanted), hash);
    await this.settle();
  }

  back() {
    return this.#traverse(-1);
  }

  forward() {
    return this.#traverse(1);
  }

  async #traverse(steps) {
    if (!(await this.evaluate(inPage.traverseHistory, steps, TIME_LIMIT_MS)))
      throw new Error("this document has no such entry in the history");
    await this.settle();
  }

  /** The size lasts until reset(). */
  async resize(width, height = this.#size.height) {
    this.#size = { width, height };
    await this.page.setViewport(this.#size);
    await this.page.waitForFunction((w, h) => innerWidth === w && innerHeight === h, {}, width, height);
    await this.#settleSize();
  }

  /** Waits until #viewer exists and is not aria-busy, and what it shows has been painted. */
  async settle() {
    if (!this.#hasViewer) return;
    const failure = await this.evaluate(inPage.waitUntilIdle, TIME_LIMIT_MS);
    if (failure) throw new Error(failure);
  }

  // The mouse and a finger. Modifiers are a list such as ["Control"].

  async hover(target) {
    const { x, y } = await this.#locate(target);
    await this.page.mouse.move(x, y);
    await this.settle();
  }

  /** Two calls never make a double click. */
  async click(target, { modifiers = [], button = "left", count = 1 } = {}) {
    const { x, y } = await this.#locate(target);
    await this.#holding(modifiers, () => this.page.mouse.click(x, y, { button, count }));
    await this.settle();
  }

  async doubleClick(target) {
    if (browserName === "firefox") await this.evaluate(() => void (window.recorded.clickCounts = [1, 2]));
    await this.click(target, { count: 2 });
  }

  async drag(from, to) {
    const { mouse } = this.page;
    const [first, ...others] = await this.#path(from, to);
    await mouse.move(first.x, first.y);
    await mouse.down();
    for (const { x, y } of others) await mouse.move(x, y);
    await mouse.up();
    await this.settle();
  }

  /** The deltas are in pixels. */
  async wheel(target, deltaY, { deltaX = 0, modifiers = [] } = {}) {
    await this.hover(target);
    await this.#holding(modifiers, () => this.page.mouse.wheel({ deltaX, deltaY }));
    await this.settle();
  }

  async tap(target) {
    await this.#browser.touch(this.page, [await this.#locate(target)]);
    await this.settle();
  }

  /** Only Chromium scrolls under a finger, and so only Chromium obeys `touch-action`. */
  async touchDrag(from, to) {
    await this.#browser.touch(this.page, await this.#path(from, to));
    await this.settle();
  }

  /** A target's place in the page's window, in whole pixels as Firefox needs. */
  async #locate(target) {
    let point = target;
    if (typeof target === "string") point = await this.label(target);
    if (target.selector) {
      point = await this.evaluate(inPage.locateElement, target.selector, target.text ?? null);
      await this.settle();
    }
    const [left, top] =
      this.frame === this.page.mainFrame()
        ? [0, 0]
        : await this.page.evaluate(() => {
            const element = document.querySelector("object, iframe");
            const { x, y } = element.getBoundingClientRect();
            return [x + element.clientLeft, y + element.clientTop];
          });
    return { x: Math.round(left + point.x), y: Math.round(top + point.y) };
  }

  async #path(from, to) {
    const start = await this.#locate(from);
    const end = await this.#locate(to);
    return Array.from({ length: DRAG_STEPS + 1 }, (_, step) => ({
      x: Math.round(start.x + ((end.x - start.x) * step) / DRAG_STEPS),
      y: Math.round(start.y + ((end.y - start.y) * step) / DRAG_STEPS),
    }));
  }

  // The keyboard and the clipboard

  /** Presses keys in turn, such as "n", "Enter", "Shift+Tab" or "Control+f". */
  async press(...chords) {
    for (const chord of chords) {
      const keys = chord.split(/(?<=\w)\+/);
      await this.#holding(keys.slice(0, -1), () => this.page.keyboard.press(keys.at(-1)));
      await this.settle();
    }
  }

  async #holding(modifiers, action) {
    for (const key of modifiers) await this.page.keyboard.down(key);
    await action();
    for (const key of modifiers) await this.page.keyboard.up(key);
  }

  /** Enters the text as one input, through the clipboard. */
  async paste(text) {
    await this.evaluate((wanted) => navigator.clipboard.writeText(wanted), text);
    await this.press("Control+v");
  }

  clipboard() {
    return this.evaluate(() => navigator.clipboard.readText());
  }

  /** Replaces the search, and returns what the viewer says of it. */
  async search(pattern) {
    await this.press("Control+f");
    await (pattern ? this.paste(pattern) : this.press("Backspace"));
    return this.text("#result");
  }

  // What the picture shows

  /** Calls a function in the picture's document. */
  evaluate(action, ...values) {
    return this.frame.evaluate(action, ...values);
  }

  url() {
    return this.evaluate(() => location.href);
  }

  /** The text of each element that matches. */
  texts(selector) {
    const read = (wanted) => [...document.querySelectorAll(wanted)].map((each) => each.textContent);
    return this.evaluate(read, selector);
  }

  async text(selector) {
    const [first] = await this.texts(selector);
    if (first === undefined) throw new Error(`nothing matches ${selector}`);
    return first;
  }

  /** An element's { left, top, right, bottom, width, height } in the picture's window. */
  box(selector) {
    return this.evaluate((wanted) => document.querySelector(wanted).getBoundingClientRect().toJSON(), selector);
  }

  /** The { text, x, y, right } of each label of the latest drawing, in the picture's window. */
  labels(canvas = "#graph canvas") {
    return this.evaluate(inPage.readLabels, canvas);
  }

  async names(canvas) {
    return (await this.labels(canvas)).map((label) => label.text);
  }

  async label(text, canvas) {
    const found = (await this.labels(canvas))
      .filter((label) => label.text === text)
      .sort((a, b) => b.y - a.y || a.x - b.x)[0];
    if (!found) throw new Error(`no label "${text}" among ${await this.names(canvas)}`);
    return found;
  }

  /** Returns a PNG of the window, and writes it to the file if one is named. */
  async screenshot(file) {
    return Buffer.from(await this.page.screenshot({ path: file, captureBeyondViewport: false }));
  }
}

module.exports = { Tab };
