// Starts Chromium or Firefox, and hides the ways in which they must be driven differently.
// FG_BROWSER picks one, and FG_CHROMIUM and FG_FIREFOX name their programs. Neither can resolve a
// host's name, so they read only files.
"use strict";

const { execFileSync } = require("node:child_process");
const puppeteer = require("puppeteer-core");

/** Only detects a hang. */
const HANG_LIMIT_MS = 180000;

function launch(program, options) {
  const executablePath = execFileSync("sh", ["-c", 'command -v "$0"', program], { encoding: "utf8" });
  return puppeteer.launch({
    executablePath: executablePath.trim(),
    defaultViewport: null,
    timeout: HANG_LIMIT_MS,
    ...options,
  });
}

class Chromium {
  #instance;
  /** In seconds since 1970. */
  #lastTouchTime = 0;

  async #launch() {
    const instance = await launch(process.env.FG_CHROMIUM || "chromium", {
      pipe: true,
      args: [
        "--host-resolver-rules=MAP * ^NOTFOUND",
        "--no-proxy-server",
        "--disable-component-update",
        // The sandbox does not start as root, nor in most containers.
        "--no-sandbox",
        "--disable-gpu",
        "--disable-smooth-scrolling",
        // Resampling predicts where a finger will be, so the distance scrolled would depend on timing.
        "--disable-features=BackForwardCache,OverscrollHistoryNavigation,ResamplingScrollEvents",
        "--touch-events=enabled",
        // Media queries find a mouse. A headless browser would report no pointer at all.
        "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
      ],
    });
    const session = await instance.target().createCDPSession();
    await session.send("Browser.grantPermissions", {
      permissions: ["clipboardReadWrite", "clipboardSanitizedWrite"],
    });
    return instance;
  }

  async newPage(scheme) {
    this.#instance ??= await this.#launch();
    const page = await this.#instance.newPage();
    await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: scheme }]);
    return page;
  }

  /**
   * Puts a finger down at the first point, moves it through the others, and lifts it.
   * Chromium tells gestures apart by time, so each event states its own: a second lies between two
   * touches, which makes no double tap, and the finger rests after it has moved, which makes no fling.
   */
  async touch(page, [first, ...others]) {
    const session = await page.createCDPSession();
    const send = (type, touchPoints, delay) => {
      this.#lastTouchTime += delay;
      return session.send("Input.dispatchTouchEvent", { type, touchPoints, timestamp: this.#lastTouchTime });
    };
    this.#lastTouchTime = Math.max(this.#lastTouchTime + 1, Date.now() / 1000);
    // Waiting for the page to answer this one could turn the touch into a long press.
    const started = send("touchStart", [first], 0);
    for (const point of others) await send("touchMove", [point], 0.02);
    await Promise.all([started, send("touchEnd", [], others.length ? 0.5 : 0.02)]);
    await session.detach();
  }

  async close() {
    await this.#instance?.close();
  }
}

const FIREFOX_PREFERENCES = {
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  "network.trr.mode": 5,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "dom.push.connection.enabled": false,
  "dom.events.testing.asyncClipboard": true,
  "dom.w3c_touch_events.enabled": 1,
  // A touch that lasts longer is no tap, and on a busy machine one can outlast the default of 500 ms.
  "apz.max_tap_time": HANG_LIMIT_MS,
  // The limit is on calls to the history in ten seconds, so a test would depend on its own speed.
  "dom.navigation.navigationRateLimit.count": 0,
  "general.smoothScroll": false,
  // Media queries find a mouse: a fine pointer (2) that hovers (4).
  "ui.primaryPointerCapabilities": 6,
  "ui.allPointerCapabilities": 6,
  // Scroll bars take no room, as in headless Chromium.
  "ui.useOverlayScrollbars": 1,
  // As for a user: each file is an origin of its own.
  "security.fileuri.strict_origin_policy": true,
};

class Firefox {
  /** By colour scheme, which only a preference can set. */
  #instances = {};

  async newPage(scheme) {
    this.#instances[scheme] ??= await launch(process.env.FG_FIREFOX || "firefox-esr", {
      browser: "firefox",
      extraPrefsFirefox: {
        ...FIREFOX_PREFERENCES,
        "layout.css.prefers-color-scheme.content-override": { dark: 0, light: 1 }[scheme],
      },
    });
    return this.#instances[scheme].newPage();
  }

  /** Firefox sends the touch straight to the page: it clicks, but never scrolls or zooms. */
  async touch(page, [first, ...others]) {
    const finger = await page.touchscreen.touchStart(first.x, first.y);
    for (const { x, y } of others) await finger.move(x, y);
    await finger.end();
  }

  async close() {
    await Promise.all(Object.values(this.#instances).map((instance) => instance.close()));
  }
}

const browserName = process.env.FG_BROWSER || "chromium";
const Browser = { chromium: Chromium, firefox: Firefox }[browserName];
if (!Browser) throw new Error(`FG_BROWSER must be chromium or firefox, not ${browserName}`);

module.exports = { Browser, browserName };
