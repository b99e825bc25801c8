// The height of a picture that a page embeds.
//
// An <object> takes the sizes that the page does not give it from the root's width and height. The
// static picture's are wrong for the viewer: too low for its tools if the graph has few rows or the
// page is narrow, and so tall that the root is off the screen if it has many.

/** In pixels. The tallest fits a 720-pixel window, and the others are what surrounds the rows. */
const TALLEST_EMBEDDED = 640;
const TOOLS_HEIGHT = { wide: 250, narrow: 400, strip: 90 };
const NARROW = 600;

/** In pixels: what a browser's bars and a page's own heading take of the window. */
const SURROUNDINGS = 200;

/**
 * @param {import("./page.js").Page} page
 * @param {number} rowsHeight
 */
export function fitEmbedding(page, rowsHeight) {
  const root = document.documentElement;
  const staticWidth = Number(root.getAttribute("width"));
  const staticHeight = root.getAttribute("height") ?? "";
  let [width, height, wanted] = [0, 0, 0];
  const follow = () => {
    const [oldWidth, oldHeight] = [width, height];
    [width, height] = [innerWidth, innerHeight];
    // A page that sets the height itself can still make the picture taller than the window.
    const room = Math.max(outerHeight - SURROUNDINGS, TALLEST_EMBEDDED);
    page.root.style.maxHeight = height > outerHeight ? `${room}px` : "";
    if (width === oldWidth || width === 0) return;
    if (height === oldHeight && Math.abs(wanted - height) > 1) {
      // The page sets the height, so another shape only changes the width.
      root.setAttribute("height", staticHeight);
      return;
    }
    const tools = TOOLS_HEIGHT[width < NARROW ? "narrow" : "wide"];
    const strip = page.strip.hidden ? 0 : TOOLS_HEIGHT.strip;
    wanted = Math.min(rowsHeight + tools + strip, TALLEST_EMBEDDED);
    root.setAttribute("height", String((wanted * staticWidth) / width));
  };
  addEventListener("resize", follow);
  follow();
}
