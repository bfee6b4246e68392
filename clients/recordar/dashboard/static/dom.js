// Views return descriptions of elements, and `render` changes only what differs. So focus, scroll
// and selection survive a push. A string always becomes a text node: nothing here parses markup.

const SVG = "http://www.w3.org/2000/svg";
const UNSEEN = /[\0-\x08\v\f\x0e-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
const drawn = new WeakMap();

/** `h("a.tab.wide", {href, onclick, key}, ...children)`. False and null children are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const hasProperties = rest[0]?.constructor === Object;
  const { key, value, ...properties } = hasProperties ? rest.shift() : {};
  properties.class = [...classes, properties.class].filter(Boolean).join(" ") || null;
  const identity = `${selector} ${key ?? ""}`;
  const fields = { tag: tag || "div", identity, properties, value, children: flattened(rest) };
  return Object.assign(new Description(), fields);
}

class Description {}

/** A view that depends on nothing but its arguments is skipped while they stay the same. */
export function memoized(view) {
  let last, description;
  return (...given) => {
    if (!last || given.some((each, place) => each !== last[place])) description = view(...given);
    last = given;
    return description;
  };
}

export function render(parent, ...children) {
  reconcile(parent, flattened(children));
}

function flattened(children) {
  return children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Description ? child : spelledOut(String(child))));
}

/** Control characters and direction overrides could hide or reorder what stands beside them. */
function spelledOut(text) {
  return text.replace(UNSEEN, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function reconcile(parent, children) {
  const spare = new Map();
  for (const node of parent.childNodes) {
    const identity = drawn.get(node)?.identity;
    if (spare.has(identity)) spare.get(identity).push(node);
    else spare.set(identity, [node]);
  }
  const nodes = children.map(
    (child) => spare.get(child.identity)?.shift() ?? create(parent, child),
  );
  for (const unused of spare.values()) unused.forEach((node) => node.remove());
  nodes.forEach((node, place) => update(node, children[place]));
  arrange(parent, nodes);
}

/** Moving a node takes its focus away, so the others move around the one that has it. */
function arrange(parent, nodes) {
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) {
      next = node.nextSibling;
    } else if (node.contains(document.activeElement)) {
      while (node.nextSibling !== next) node.after(node.previousSibling);
    } else {
      parent.insertBefore(node, next);
    }
  }
}

function create(parent, child) {
  if (typeof child === "string") return document.createTextNode("");
  const isSvg = child.tag === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

function update(node, child) {
  if (typeof child === "string") {
    if (node.data !== child) node.data = child;
    return;
  }
  if (drawn.get(node) === child) return;
  const before = drawn.get(node)?.properties ?? {};
  const { properties, value } = child;
  drawn.set(node, child);
  for (const name in { ...before, ...properties }) {
    if (before[name] !== properties[name]) assign(node, name, properties[name]);
  }
  reconcile(node, child.children);
  // Last, because a value depends on the options and the bounds.
  if (value !== undefined && node.value !== String(value)) node.value = value;
}

function assign(node, name, value) {
  if (name.startsWith("on")) node[name] = value;
  else if (name.startsWith("--")) node.style.setProperty(name, value);
  else if (value == null || (value === false && !name.startsWith("aria-")))
    node.removeAttribute(name);
  else node.setAttribute(name, value);
}
