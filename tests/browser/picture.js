// Draws a profile with fg-svg and opens it in Chromium, to be used as a reader would use it.
"use strict";

const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

/** Runs in the page: keeps the labels of the latest drawing, which a canvas does not. */
function watchLabels() {
  const prototype = CanvasRenderingContext2D.prototype;
  const { fillText, scale } = prototype;
  prototype.scale = function (...factors) {
    window.labels = [];
    scale.apply(this, factors);
  };
  prototype.fillText = function (text, x, y) {
    if (text) window.labels.push({ text, x, y, right: x + this.measureText(text).width });
    fillText.call(this, text, x, y);
  };
}

/** One browser, and a folder for its pictures. */
class Desk {
  static async create() {
    const desk = new Desk();
    desk.folder = fs.mkdtempSync(path.join(os.tmpdir(), "fg-viewer-"));
    desk.browser = await chromium.launch({ executablePath: process.env.FG_CHROMIUM });
    desk.context = await desk.browser.newContext({
      permissions: ["clipboard-read", "clipboard-write"],
    });
    await desk.context.addInitScript(watchLabels);
    desk.page = await desk.context.newPage();
    desk.page.setDefaultTimeout(20000);
    desk.errors = [];
    desk.fileCount = 0;
    desk.page.on("pageerror", (error) => desk.errors.push(error.message));
    desk.page.on("console", (message) => desk.errors.push(message.text()));
    return desk;
  }

  async destroy() {
    await this.browser.close();
    fs.rmSync(this.folder, { recursive: true });
  }

  /** Returns the new file's path. */
  write(extension, content) {
    const file = path.join(this.folder, `${this.fileCount++}.${extension}`);
    fs.writeFileSync(file, content);
    return file;
  }

  draw(folded, ...options) {
    const program = path.join(process.env.FG_BUILD, "bin", "fg-svg");
    const settings = { input: folded, maxBuffer: Infinity, stdio: "pipe" };
    return this.write("svg", execFileSync(program, options, settings));
  }

  async visit(file, suffix = "") {
    await this.page.setViewportSize({ width: 1000, height: 600 });
    await this.page.goto(pathToFileURL(file) + suffix);
  }

  open(folded, ...options) {
    return this.visit(this.draw(folded, ...options));
  }

  /** The labels in view, with their places in the window. */
  labels() {
    return this.page.evaluate(() => {
      const { left, top } = document.querySelector("canvas").getBoundingClientRect();
      return window.labels.map((at) => ({ ...at, x: at.x + left, y: at.y + top, right: at.right + left }));
    });
  }

  async names() {
    return (await this.labels()).map((label) => label.text);
  }

  async label(text) {
    const found = (await this.labels()).find((label) => label.text === text);
    if (!found) throw new Error(`no label "${text}" among ${await this.names()}`);
    return found;
  }

  async hover(text) {
    const { x, y } = await this.label(text);
    await this.page.mouse.move(x, y);
  }

  async click(text) {
    const { x, y } = await this.label(text);
    await this.page.mouse.click(x, y);
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** Returns what the search says. */
  async search(pattern) {
    await this.press("Control+f");
    await this.page.keyboard.insertText(pattern);
    return this.text("#result");
  }

  text(selector) {
    return this.page.evaluate((wanted) => document.querySelector(wanted).textContent, selector);
  }
}

module.exports = { Desk };
