// Shows one view, and draws it again when an event concerns it.
//
// A view is a function of {id, query, signal, refresh} that gives
//   render():        its elements, from fresh answers of the services
//   concerns(event): whether the event may have changed them
//   restMs:          how long to wait after drawing, however many events come
//   pollMs:          how soon to look again anyway, for what no event announces
// It opens at the top, or at its element that has the attribute data-arrive.

import { h } from "./dom.js";
import { sentence } from "./format.js";
import { morphChildren } from "./morph.js";
import { heading, notice, prose } from "./parts.js";
import { Places } from "./places.js";
import { sleep } from "./waiting.js";

const REST_MS = 250;
const POLL_MS = 10_000;
const RETRY_MS = 2000;

const failure = (error) => [heading("Cannot show this"), notice(prose(sentence(error.message)))];

export class Screen {
  #main;
  #trouble;
  #visit;
  #warning = "";
  #places = new Places();

  constructor(main, trouble) {
    this.#main = main;
    this.#trouble = trouble;
  }

  open(route, makeView) {
    const isNewPage = this.#visit?.path !== route.path || !this.#visit.isDrawn;
    this.#visit?.over.abort();
    const place = this.#places.move(this.#visit?.isDrawn);
    const visit = { path: route.path, isNewPage, place, over: new AbortController() };
    visit.view = makeView({ ...route, signal: visit.over.signal, refresh: () => this.refresh() });
    this.#visit = visit;
    this.#main.ariaBusy = "true";
    this.#keepDrawn(visit);
  }

  /** With no event, some were lost, and anything may have changed. */
  hear(event) {
    if (!event || this.#visit.view.concerns?.(event)) this.refresh();
  }

  refresh() {
    this.#visit.wake?.();
  }

  focus() {
    this.#main.querySelector("h1")?.focus();
  }

  // However many events come, there is one request at a time, and a rest after each.
  async #keepDrawn(visit) {
    while (!visit.over.signal.aborted) {
      const woken = new Promise((wake) => (visit.wake = wake));
      const waitMs = document.hidden && visit.isDrawn ? POLL_MS : await this.#draw(visit);
      await sleep(visit.view.restMs ?? REST_MS);
      await Promise.race([woken, sleep(waitMs)]);
    }
  }

  async #draw(visit) {
    try {
      this.#show(visit, await visit.view.render());
      return visit.view.pollMs ?? POLL_MS;
    } catch (error) {
      if (visit.hasContent) this.#warn(visit, `This page may be out of date: ${error.message}.`);
      else this.#show(visit, failure(error), false);
      return RETRY_MS;
    }
  }

  #show(visit, parts, hasContent = true) {
    if (visit !== this.#visit) return;
    const isFirst = !visit.isDrawn;
    if (isFirst && visit.isNewPage) this.#main.replaceChildren();
    morphChildren(this.#main, [...h("div", parts).childNodes]);
    Object.assign(visit, { isDrawn: true, hasContent });
    this.#warn(visit, "");
    this.#main.ariaBusy = null;
    document.title = `${this.#main.querySelector("h1").textContent} · labproof`;
    if (isFirst) this.#arrive(visit);
  }

  #arrive(visit) {
    // After Back, the filters must show what the address says, not what was last typed.
    for (const form of this.#main.querySelectorAll("form")) form.reset();
    if (visit.place) return visit.place.restore();
    const focused = document.activeElement;
    if (!visit.isNewPage && this.#main.contains(focused) && !focused.closest(".pager")) return;
    this.focus();
    scrollTo(0, 0);
    this.#main.querySelector("[data-arrive]")?.scrollIntoView();
  }

  #warn(visit, text) {
    if (visit !== this.#visit || this.#warning === text) return;
    this.#warning = text;
    this.#trouble.replaceChildren(h("span", prose(text)));
    this.#trouble.hidden = !text;
  }
}
