// A drawing that can be panned, zoomed and saved.
//
// The drawing is an img, in which it can run no script and load nothing. It pans by scrolling, so
// the wheel, one finger and the arrow keys need no code, and the page goes on where it ends.

import { h, svg } from "./dom.js";
import { download } from "./parts.js";

const STEP = 1.25;
const LARGEST = 4;
// At this scale the smallest labels, of 10 px, can still be read.
const READABLE = 0.9;
const OPENING_MARGIN_PX = 160;
const DRAG_PX = 4;
const WHEEL_PX_TO_DOUBLE = 200;
const HINT = "Drag, or use the arrow keys, to pan. Pinch, Ctrl+wheel, + and - zoom; 0 fits.";

/** A viewer that keeps its zoom for as long as the page shows the drawing with that digest. */
export function drawing(digest, source, alt, fileName) {
  const { tools, viewport } = new Viewer(digest, source, alt, fileName);
  const widget = { "data-widget": true, "data-key": digest };
  return h("div", widget, h("div", { class: "viewer-tools" }, tools), viewport);
}

export class Viewer {
  /** Lies over the drawing, and has its coordinates. */
  overlay = svg("svg", { "aria-hidden": "true" });
  /** The areas to open on, the most important first. With none, it opens at the top. */
  highlights = [];
  #image;
  #sheet;
  #percent = h("span", { class: "muted percent" });
  #scale = 1;

  constructor(digest, source, alt, fileName) {
    const src = `data:image/svg+xml,${encodeURIComponent(source)}`;
    this.#image = h("img", { src, alt, draggable: "false", onload: () => this.#openOnceShown() });
    this.#sheet = h("div", this.#image, this.overlay);
    const labelled = { role: "group", "aria-label": alt, "aria-description": HINT };
    this.viewport = h("div", { class: "viewer", tabindex: 0 }, labelled, this.#sheet);
    const button = (text, name, onclick) =>
      h("button", { type: "button", "aria-label": name, title: name, onclick }, text);
    this.tools = [
      h("small", HINT),
      h(
        "span",
        { class: "zoom" },
        button("−", "Zoom out", () => this.#zoom(1 / STEP)),
        this.#percent,
        button("+", "Zoom in", () => this.#zoom(STEP)),
        button("Fit", "Fit the whole drawing", () => this.#fit()),
        download("Drawing", digest, fileName),
      ),
    ];
    this.#listenToKeys();
    this.#listenToMouse();
    this.#listenToPinches();
  }

  /** Brings an area of the drawing to the middle, large enough to read. */
  show({ x, y, width, height }) {
    this.#setScale(Math.max(this.#scale, READABLE));
    this.viewport.scrollTo(
      (x + width / 2) * this.#scale - this.viewport.clientWidth / 2,
      (y + height / 2) * this.#scale - this.viewport.clientHeight / 2,
    );
  }

  // A view makes its viewer anew at each redraw, and only the first gets onto the page.
  #openOnceShown() {
    const observer = new ResizeObserver(() => {
      if (!this.viewport.clientWidth) return;
      observer.disconnect();
      this.#open();
    });
    observer.observe(this.viewport);
  }

  #open() {
    const { naturalWidth: width, naturalHeight: height } = this.#image;
    this.overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.viewport.style.setProperty("--height", `${height}px`);
    const across = this.viewport.clientWidth / width;
    this.#setScale(across < READABLE ? 1 : Math.min(across, 1));
    if (this.highlights.length) this.show(this.highlights.reduce((a, b) => this.#widened(a, b)));
  }

  /** The first area, grown to hold the second too if both can be seen at once. */
  #widened(a, b) {
    const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
    const width = Math.max(a.x + a.width, b.x + b.width) - x;
    const height = Math.max(a.y + a.height, b.y + b.height) - y;
    const fits = (size, room) => size * this.#scale + OPENING_MARGIN_PX <= room;
    const { clientWidth, clientHeight } = this.viewport;
    return fits(width, clientWidth) && fits(height, clientHeight) ? { x, y, width, height } : a;
  }

  get #wholeScale() {
    const { naturalWidth: width, naturalHeight: height } = this.#image;
    return Math.min(this.viewport.clientWidth / width, this.viewport.clientHeight / height, 1);
  }

  #fit() {
    this.#setScale(this.#wholeScale);
  }

  #setScale(scale) {
    this.#scale = Math.max(Math.min(scale, LARGEST), this.#wholeScale);
    this.#sheet.style.width = `${this.#image.naturalWidth * this.#scale}px`;
    this.#percent.textContent = `${Math.ceil(this.#scale * 100)}%`;
  }

  /** What is under the point stays under it. */
  #zoom(factor, [x, y] = middleOf(this.viewport)) {
    const was = this.#sheet.getBoundingClientRect();
    this.#setScale(this.#scale * factor);
    const now = this.#sheet.getBoundingClientRect();
    const grown = now.width / was.width;
    this.viewport.scrollBy(now.x + (x - was.x) * grown - x, now.y + (y - was.y) * grown - y);
  }

  #listenToKeys() {
    const factors = { "+": STEP, "=": STEP, "-": 1 / STEP };
    this.viewport.onkeydown = ({ key, ctrlKey, metaKey }) => {
      if (ctrlKey || metaKey) return;
      if (key in factors) this.#zoom(factors[key]);
      else if (key === "0") this.#fit();
    };
  }

  #listenToMouse() {
    // A pinch on a touchpad also comes as the wheel with Ctrl.
    this.viewport.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.#zoom(2 ** (-event.deltaY / WHEEL_PX_TO_DOUBLE), [event.x, event.y]);
    };
    let last;
    this.#sheet.onpointerdown = (event) => (last = event.pointerType === "mouse" && event);
    this.#sheet.onpointermove = (event) => {
      last = event.buttons === 1 && last;
      if (!last) return;
      const [across, down] = [last.x - event.x, last.y - event.y];
      const isDragging = this.#sheet.hasPointerCapture(event.pointerId);
      if (!isDragging && Math.hypot(across, down) < DRAG_PX) return;
      // With the pointer captured, the end of a drag is no click on what lies under it.
      this.#sheet.setPointerCapture(event.pointerId);
      this.viewport.scrollBy(across, down);
      last = event;
    };
  }

  #listenToPinches() {
    let last;
    const follow = (event) => {
      const now = event.touches.length === 2 && pinchOf(...event.touches);
      if (now && event.cancelable) event.preventDefault();
      if (now && last && event.type === "touchmove") {
        this.viewport.scrollBy(last.point[0] - now.point[0], last.point[1] - now.point[1]);
        this.#zoom(now.span / last.span, now.point);
      }
      last = now;
    };
    for (const type of ["touchstart", "touchmove"]) this.viewport.addEventListener(type, follow);
  }
}

function middleOf(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}

const pinchOf = (a, b) => ({
  span: Math.max(1, Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY)),
  point: [(a.clientX + b.clientX) / 2, (a.clientY + b.clientY) / 2],
});
