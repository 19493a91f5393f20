// Views describe what to show with h, and render changes the document only where it differs.
// Nodes that stay keep their focus, scroll position, text selection and open state.
//
// This is the one file that writes to the document, and it writes strings only as text.

const SVG_TAGS = new Set(["svg", "path"]);

// Characters that show as nothing or reorder their neighbours. Split keeps what the group matches.
const HIDDEN = /([\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}])/u;
const SHORT_ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

// Letters that are written from right to left. The browser would reverse the order of two such fields, and of all between them.
const RIGHT_TO_LEFT = String.raw`[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]`;
const RIGHT_TO_LEFT_WORD = new RegExp(String.raw`((?:(?=[\p{L}\p{M}\p{N}])${RIGHT_TO_LEFT})+|${RIGHT_TO_LEFT})`, "u");

const identities = new WeakMap();
const lastAttributes = new WeakMap();

// h describes an element, as in h("td.number", { title }, "12"). The attributes are optional.
// Three are special: key tells siblings apart, style is an object, and open is only the first state.
export function h(selector, ...children) {
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return new View(selector, attributes, flatten(children));
}

class View {
  constructor(selector, { key = "", ...attributes }, children) {
    const [tag, ...classes] = selector.split(".");
    attributes.class = [...classes, attributes.class].flat().filter(Boolean).join(" ") || null;
    Object.assign(this, { tag, identity: `${selector} ${key}`, attributes, children });
  }
}

export function render(parent, ...children) {
  patchChildren(parent, flatten(children), selectedRange());
}

export function selectedRange() {
  const selection = getSelection();
  return selection.rangeCount > 0 && !selection.isCollapsed ? selection.getRangeAt(0) : null;
}

// visible is for the places that take no elements, such as a title.
export function visible(text) {
  return pieces(text, (code) => code).join("");
}

function pieces(text, mark) {
  return text.split(HIDDEN).map((piece, i) => (i % 2 ? mark(escapeOf(piece)) : piece)).filter(Boolean);
}

function escapeOf(character) {
  const code = character.codePointAt(0);
  const hex = code.toString(16);
  if (code < 0x80) return SHORT_ESCAPES[character] ?? `\\x${hex.padStart(2, "0")}`;
  return code > 0xffff ? `\\U${hex.padStart(8, "0")}` : `\\u${hex.padStart(4, "0")}`;
}

function flatten(children) {
  return children.flat(Infinity).flatMap((child) => {
    if (child instanceof View) return child;
    if (child == null || child === false) return [];
    // The span tells an escape from the same letters in the data.
    return pieces(String(child), (code) => h("span.escape", code)).flatMap((piece) => (piece instanceof View ? piece : inStoredOrder(piece)));
  });
}

// inStoredOrder lets each word keep its own direction, and no more than that.
function inStoredOrder(text) {
  return text.split(RIGHT_TO_LEFT_WORD).map((piece, i) => (i % 2 ? new View("bdi", {}, [piece]) : piece)).filter(Boolean);
}

function patchChildren(parent, views, selected) {
  const counts = new Map();
  const wanted = new Map();
  for (const view of views) {
    const identity = view.identity ?? "text";
    counts.set(identity, (counts.get(identity) ?? 0) + 1);
    wanted.set(`${counts.get(identity)} ${identity}`, view);
  }

  // Removing first spares the nodes that stay a move, which would cost them their focus.
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    if (wanted.has(identities.get(node))) kept.set(identities.get(node), node);
    else node.remove();
  }

  let next = parent.firstChild;
  for (const [identity, view] of wanted) {
    const node = kept.get(identity) ?? create(view);
    identities.set(node, identity);
    if (view instanceof View) {
      patchAttributes(node, view.attributes);
      patchChildren(node, view.children, selected);
    } else if (node.data !== view && !selected?.intersectsNode(node)) {
      node.data = view;
    }
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function create(view) {
  if (!(view instanceof View)) return document.createTextNode(view);
  if (SVG_TAGS.has(view.tag)) return document.createElementNS("http://www.w3.org/2000/svg", view.tag);
  const element = document.createElement(view.tag);
  if (view.attributes.open) element.open = true;
  return element;
}

function patchAttributes(element, attributes) {
  const last = lastAttributes.get(element) ?? {};
  lastAttributes.set(element, attributes);
  for (const name of Object.keys({ ...last, ...attributes })) {
    const value = attributes[name];
    if (name === "open" || value === last[name]) continue;
    // The content security policy forbids the style attribute, but not the style object.
    if (name === "style") Object.assign(element.style, value);
    else if (value == null) element.removeAttribute(name);
    else element.setAttribute(name, visible(String(value)));
  }
}
