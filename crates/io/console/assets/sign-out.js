// Leaves nothing in any tab for the next person at this browser.

import { addressOf, fieldsOf, forgetAllDrafts } from "./drafts.js";
import { notify } from "./notifications.js";
import { disown, onOwnerChange, owner } from "./owner.js";
import { request } from "./session.js";

/** @param {HTMLFormElement} form */
async function signOut(form) {
  // First, since the page may notice the end of its session and leave before the answer comes.
  forgetAllDrafts();
  disown();
  const { isSignedOut, problem } = await request(addressOf(form), fieldsOf(form));
  if (isSignedOut) location.assign("/sign-in");
  else if (problem) notify("That was not done", problem);
}

export function enhanceSignOut() {
  const form = document.querySelector("form#account");
  form?.addEventListener("submit", (event) => {
    event.preventDefault();
    if (form instanceof HTMLFormElement) signOut(form);
  });
  onOwnerChange((isSignedOut) => {
    forgetAllDrafts();
    if (owner === undefined) return;
    document.body.replaceChildren();
    if (isSignedOut) location.replace("/sign-in");
    else location.reload();
  });
}
