// Who is signed in. The token is no cookie, so no other site can make the browser send it.
//
// All tabs share the accepted token, in local storage. One that is pasted or comes in a link is
// only offered, in this tab's session storage, until the gateway has accepted it.

const TOKEN = "labproof.token";
const ENDED = "labproof.ended";
const OFFER = "labproof.offer";
const PAGE = "labproof.page";
const LINK = "#token=";

let session;

export const isOperator = () => session?.role === "operator";

/** The name under which the services record what is done here. */
export const signedInAs = () => session.name ?? session.role;

export const currentToken = () => session.token;

export const offerToken = (token) => sessionStorage.setItem(OFFER, token.trim());

/** The tokens to try, in order. */
export const candidates = () =>
  [sessionStorage.getItem(OFFER), localStorage.getItem(TOKEN)].filter(Boolean);

export const whySessionEnded = () => localStorage.getItem(ENDED);

export function beginSession(token, { role, name }) {
  session = { token, role, name };
  sessionStorage.removeItem(OFFER);
  sessionStorage.removeItem(PAGE);
  localStorage.removeItem(ENDED);
  localStorage.setItem(TOKEN, token);
}

/** Drops a token that was refused, and leaves any other alone. */
export function forgetToken(token, reason) {
  if (sessionStorage.getItem(OFFER) === token) sessionStorage.removeItem(OFFER);
  if (localStorage.getItem(TOKEN) !== token) return;
  if (reason) localStorage.setItem(ENDED, reason);
  localStorage.removeItem(TOKEN);
}

// Loading again leaves nothing on the page that the token had fetched.
export function signOut(reason) {
  forgetToken(session.token, reason);
  location.reload();
}

/** A token link replaces the address, so the page that was wanted is kept for it. */
export const rememberPage = () => sessionStorage.setItem(PAGE, location.hash);

export function takeTokenFromLink() {
  if (!location.hash.startsWith(LINK)) return false;
  offerToken(new URLSearchParams(location.hash.slice(1)).get("token"));
  history.replaceState(null, "", sessionStorage.getItem(PAGE) || "#/");
  return true;
}

export function followOtherTabs() {
  const catchUp = () => localStorage.getItem(TOKEN) !== (session?.token ?? null) && location.reload();
  addEventListener("storage", ({ key }) => (key === TOKEN || key === null) && catchUp());
  // A page that Back brings out of the browser's cache has heard nothing meanwhile.
  addEventListener("pageshow", ({ persisted }) => persisted && catchUp());
}
