export const sleep = (ms) => new Promise((done) => setTimeout(done, ms));

export const nextEvent = (type) =>
  new Promise((done) => addEventListener(type, done, { once: true }));
