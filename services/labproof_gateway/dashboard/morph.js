// Brings the page up to date in place, so that focus, scrolling and open panels survive.

const HANDLERS = ["onclick", "onchange", "onsubmit"];

const kindOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

/** Reuses each child of `parent` that has the tag and the data-key of a wanted one. */
export function morphChildren(parent, wanted) {
  const spare = new Map();
  for (const child of parent.childNodes) {
    if (!spare.has(kindOf(child))) spare.set(kindOf(child), []);
    spare.get(kindOf(child)).push(child);
  }
  const children = wanted.map((fresh) => morph(spare.get(kindOf(fresh))?.shift(), fresh));
  // Removing comes first because moving an element takes its focus away.
  for (const unused of [...spare.values()].flat()) unused.remove();
  let place = parent.firstChild;
  for (const child of children) {
    if (child === place) place = place.nextSibling;
    else parent.insertBefore(child, place);
  }
}

function morph(old, fresh) {
  if (!old) return fresh;
  // A widget with state of its own, such as a zoomed drawing, stays until its data-key changes.
  if (old.dataset?.widget !== undefined) return old;
  if (old instanceof Element) {
    copyAttributes(old, fresh);
    for (const handler of HANDLERS) old[handler] = fresh[handler];
    morphChildren(old, [...fresh.childNodes]);
  } else if (old.nodeValue !== fresh.nodeValue) {
    old.nodeValue = fresh.nodeValue;
  }
  return old;
}

function copyAttributes(old, fresh) {
  // A panel stays as the user left it, unless the view changes its mind.
  if (old.dataset.startsOpen === fresh.dataset.startsOpen) {
    fresh.toggleAttribute("open", old.hasAttribute("open"));
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}
