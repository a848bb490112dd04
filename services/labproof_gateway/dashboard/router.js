// Addresses: #/SECTION/ID?QUERY. Filters and pages are in the query, so a link keeps them.

export function currentRoute() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const [section, id] = path.split("/");
  return { path, section, id, query: Object.fromEntries(new URLSearchParams(search)) };
}

export function address(path, query = {}) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return `#/${path}${search && `?${search}`}`;
}
