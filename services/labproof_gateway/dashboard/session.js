// The token. It is no cookie, so no other site can make the browser send it.

const KEY = "labproof.token";
const LINK = "#token=";

let role;

export const keepRole = (session) => (role = session.role);

export const isOperator = () => role === "operator";

export const hasToken = () => Boolean(localStorage.getItem(KEY));

export const keepToken = (token) => localStorage.setItem(KEY, token.trim());

export const credentials = () => ({ Authorization: `Bearer ${localStorage.getItem(KEY)}` });

export function takeTokenFromLink() {
  if (!location.hash.startsWith(LINK)) return false;
  keepToken(new URLSearchParams(location.hash.slice(1)).get("token"));
  history.replaceState(null, "", "#/");
  return true;
}

export function signOut() {
  localStorage.removeItem(KEY);
  location.reload();
}
