// Where the user was on each page of the history, so that Back and Forward return there.
// The browser would scroll before the page is drawn, when there is nothing to scroll to.

export class Places {
  #left = new Map();
  #entry;

  constructor() {
    history.scrollRestoration = "manual";
  }

  /** Notes the place that is being left, and gives the one at which this entry was left. */
  move(wasDrawn) {
    if (wasDrawn) this.#left.set(this.#entry, here());
    this.#entry = history.state?.entry ?? Math.random();
    history.replaceState({ entry: this.#entry }, "");
    return this.#left.get(this.#entry);
  }
}

function here() {
  const [top, { hash }] = [scrollY, document.activeElement];
  const panels = () => [...document.querySelectorAll("main details")];
  const wasOpen = new Map(panels().map((panel) => [panel.dataset.key, panel.open]));
  return {
    restore() {
      for (const panel of panels()) panel.open = wasOpen.get(panel.dataset.key) ?? panel.open;
      const followed = [...document.querySelectorAll("main a")].find((a) => a.hash === hash);
      (followed ?? document.querySelector("main h1")).focus({ preventScroll: true });
      scrollTo(0, top);
    },
  };
}
