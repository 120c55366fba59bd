// Ids that a page gives to what it saves, so that a save can be sent twice and count once.

/** Returns a random UUID. `crypto.randomUUID` is missing where a site is served over plain HTTP. */
export function newId() {
  const digits = [...crypto.getRandomValues(new Uint8Array(32))].map((n) => (n % 16).toString(16));
  return digits.join("").replace(/(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-4$3-8$4-");
}
