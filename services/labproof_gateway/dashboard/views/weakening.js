// How a change weakens the settings that judge it.

import * as ui from "../parts.js";
import { inPortions } from "../portions.js";

const FIRST_LINES = 10;
const JUDGED_BY = {
  head: "It is judged by the weakened settings.",
  base: "It is judged by the base's settings. Later changes get the weakened ones.",
};

export function weakening(what, { weakened, more_weakened, policy }) {
  const lines = (some) => ui.bullets(some, some.length === weakened.length && more_weakened);
  return (
    weakened.length > 0 &&
    ui.card(
      `This change weakens its own ${what}`,
      policy && ui.notice(JUDGED_BY[policy]),
      inPortions(weakened, FIRST_LINES, lines),
    )
  );
}
