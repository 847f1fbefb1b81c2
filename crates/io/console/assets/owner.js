// Who is at this browser. All tabs share that, so each can tell whose its unsaved text is.

import { signedInUser } from "./session.js";

const OWNER = "owner";

/** The user, and a mark that lasts until a sign-out: several people may share one account. */
function claim() {
  const user = signedInUser();
  if (user === undefined) return undefined;
  const known = localStorage.getItem(OWNER);
  if (known?.slice(known.indexOf(" ") + 1) === user) return known;
  const fresh = `${Math.random()} ${user}`;
  localStorage.setItem(OWNER, fresh);
  return fresh;
}

/** Whom this page was made for. The page that signs in has nobody. */
export const owner = claim();

export function disown() {
  localStorage.removeItem(OWNER);
}

/**
 * Tells when another tab signs out, or signs in as someone else.
 * @param {(isSignedOut: boolean) => void} listener
 */
export function onOwnerChange(listener) {
  addEventListener("storage", ({ key }) => {
    if (key !== OWNER) return;
    const now = localStorage.getItem(OWNER);
    if (now === null || (owner !== undefined && now !== owner)) listener(now === null);
  });
}
