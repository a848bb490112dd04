// Shortcuts. Everything is also a link, a button or a panel that Tab reaches.

const ROWS = "main tbody tr a.row, main summary";

function step(by) {
  const rows = [...document.querySelectorAll(ROWS)];
  const index = rows.indexOf(document.activeElement);
  rows[index < 0 ? 0 : index + by]?.focus();
}

export function listenForKeys(help) {
  const actions = new Map([
    ["j", () => step(1)],
    ["k", () => step(-1)],
    ["/", () => document.querySelector("main input")?.focus()],
    ["?", () => help.showModal()],
  ]);
  for (const link of document.querySelectorAll("[data-shortcut]")) {
    actions.set(link.dataset.shortcut, () => link.click());
  }
  addEventListener("keydown", (event) => {
    if (event.target.closest(".question")) return;
    if (event.target.matches("input, select")) {
      if (event.key === "Escape") event.target.blur();
    } else if (actions.has(event.key) && !(event.ctrlKey || event.metaKey || event.altKey)) {
      event.preventDefault();
      help.close();
      actions.get(event.key)();
    }
  });
}
