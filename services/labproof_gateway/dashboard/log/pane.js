// A log's lines in a box that scrolls. They are cut into blocks, and a block is drawn only once it
// comes near the eye, so the size of the log does not matter.

import { h } from "../dom.js";
import { morphChildren } from "../morph.js";
import { countUpTo, LogText } from "./text.js";

const BLOCK_CHARACTERS = 8192;
// Browsers limit an element's height, so a block that is not drawn may stand for more lines.
const MAX_BLANK_LINES = 200;
const NEAR_THE_END_PX = 4;
const NO_MATCHES = { starts: [], length: 0 };

export class LogPane {
  element = h("pre", { tabindex: 0 });
  text = new LogText();
  #blocks = [];
  #matches = NO_MATCHES;
  #marks = [];
  #watcher = new IntersectionObserver((entries) => this.#drawNear(entries), {
    root: this.element,
    rootMargin: "100% 0px",
  });

  get isAtEnd() {
    const { scrollHeight, scrollTop, clientHeight } = this.element;
    return scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PX;
  }

  add(more, isLast) {
    this.text.add(more, isLast);
    let block = this.#blocks.at(-1) ?? this.#newBlock(0, 1);
    while (this.#fill(block) < this.text.plain.length) {
      block = this.#newBlock(block.end, block.line + block.breaks);
    }
  }

  /** `matches` has the `starts` and `length` of what a search found, and the `current` start. */
  highlight(matches) {
    this.#matches = matches;
    this.#redraw();
  }

  /** Tints the line that holds each mark's `position`. */
  mark(marks) {
    this.#marks = marks;
    this.#redraw();
  }

  /** Scrolls the box, and not the page, so that a position is in its middle. */
  show(position) {
    const index = this.#blocks.findLastIndex((block) => block.start <= position);
    this.#drawAround(index);
    const { element } = this.#blocks[index];
    const line = [...element.children].findLast((each) => each.dataset.start <= position);
    const isCurrent = position === this.#matches.current;
    const target = (isCurrent && line.querySelector("mark.current")) || line;
    const below = target.getBoundingClientRect().top - this.element.getBoundingClientRect().top;
    this.element.scrollTop += below - this.element.clientHeight / 2;
  }

  showEnd() {
    this.#drawAround(this.#blocks.length - 1);
    this.element.scrollTop = this.element.scrollHeight;
  }

  #newBlock(start, line) {
    const element = h("div", { "data-block": this.#blocks.length });
    // The first is drawn at once, so that a short log has its true height from the start.
    const block = { start, line, element, isDrawn: start === 0 };
    this.#blocks.push(block);
    this.element.append(element);
    this.#watcher.observe(element);
    return block;
  }

  /** Gives the block as many whole lines as fit, and tells where it ends. */
  #fill(block) {
    let text = this.text.plain.slice(block.start, block.start + BLOCK_CHARACTERS);
    if (block.start + text.length < this.text.plain.length) {
      text = text.slice(0, text.lastIndexOf("\n") + 1) || text.replace(/[\ud800-\udbff]$/, "");
    }
    block.end = block.start + text.length;
    block.breaks = text.split("\n").length - 1;
    const lines = Math.min(MAX_BLANK_LINES, Math.max(block.breaks, text.length / 120));
    if (block.isDrawn) this.#draw(block);
    else block.element.style.height = `${lines}lh`;
    return block.end;
  }

  #drawNear(entries) {
    for (const { target, isIntersecting } of entries) {
      const block = this.#blocks[target.dataset.block];
      block.isNear = isIntersecting;
      if (isIntersecting && !block.isCurrent) this.#draw(block);
    }
  }

  // With its neighbours, or their true heights would move it later.
  #drawAround(index) {
    for (const block of this.#blocks.slice(Math.max(0, index - 1), index + 2)) {
      if (!block.isCurrent) this.#draw(block);
    }
  }

  #redraw() {
    for (const block of this.#blocks) {
      block.isCurrent = false;
      if (block.isNear || block.start === 0) this.#draw(block);
    }
  }

  #draw(block) {
    const { plain } = this.text;
    const lines = [];
    let start = block.start;
    for (const text of plain.slice(block.start, block.end).split(/(?<=\n)/)) {
      const goesOn = start > 0 && plain[start - 1] !== "\n";
      lines.push(this.#line(start, start + text.length, !goesOn && block.line + lines.length));
      start += text.length;
    }
    morphChildren(block.element, lines);
    block.element.style.height = "";
    block.isDrawn = block.isCurrent = true;
  }

  #line(start, end, number) {
    const mark = this.#marks.find(({ position }) => start <= position && position < end);
    const pieces = [];
    for (let at = start; at < end;) {
      const [style, match] = [this.text.styleAt(at), this.#matchAt(at)];
      const until = Math.min(end, style.until, match.until);
      let piece = this.text.plain.slice(at, until);
      if (style.classes) piece = h("span", { class: style.classes }, piece);
      pieces.push(match.isIn ? h("mark", { class: match.isCurrent && "current" }, piece) : piece);
      at = until;
    }
    const place = { "data-start": start, "data-number": number };
    return h("div", place, mark && { "data-tone": mark.tone, title: mark.title }, pieces);
  }

  #matchAt(position) {
    const { starts, length, current } = this.#matches;
    const next = countUpTo(starts, position);
    const start = starts[next - 1];
    if (position < start + length) {
      return { isIn: true, isCurrent: start === current, until: start + length };
    }
    return { isIn: false, until: starts[next] ?? Infinity };
  }
}
