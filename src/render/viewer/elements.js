// Makes HTML elements. Text only ever becomes text nodes, so no name can be markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function html(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/** @param {string[][]} rows */
export function table(rows) {
  const lines = rows.map((row) => html("tr", {}, ...row.map((cell) => html("td", {}, cell))));
  return html("table", {}, ...lines);
}

/**
 * @param {string} id
 * @param {string} label
 * @param {string} title
 */
export function button(id, label, title) {
  const element = html("button", { id, title, "aria-label": title }, label);
  // The focus stays where it was, in the search box or the graph.
  element.addEventListener("mousedown", (event) => event.preventDefault());
  return element;
}

/**
 * Whether the text reached the clipboard. Pages served by plain HTTP have only the older way.
 * @param {string} text
 */
export async function copyText(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    let isCopied = false;
    /** @param {ClipboardEvent} event */
    const supply = (event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
      isCopied = true;
    };
    document.addEventListener("copy", supply);
    if ("execCommand" in document) document.execCommand("copy");
    document.removeEventListener("copy", supply);
    return isCopied;
  }
}
