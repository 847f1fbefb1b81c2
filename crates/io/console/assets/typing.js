// What follows from typing: lists are filtered, previews follow, and results go out of date.

import { addressOf, fieldsOf } from "./drafts.js";
import { update } from "./page.js";

const TYPING_MILLISECONDS = 250;

/** Counts the edits, to tell whether an answer is about what is on the page now. */
let edits = 0;

export function editCount() {
  return edits;
}

/** @param {HTMLFormElement} form */
async function filter(form) {
  const query = new URLSearchParams([...fieldsOf(form)].filter(([, value]) => value !== ""));
  const address = query.size > 0 ? `${addressOf(form)}?${query}` : addressOf(form);
  history.replaceState(null, "", address);
  await update("[data-region]", address);
}

/** @param {HTMLFormElement} form */
async function refreshPreview(form) {
  const fields = fieldsOf(form);
  fields.set("intent", "refresh");
  await update("[data-region=live]", addressOf(form), fields);
}

export function outdateResults() {
  for (const result of document.querySelectorAll("[data-outdates]")) result.classList.add("stale");
}

export function followTyping() {
  let timer = 0;
  document.addEventListener("input", ({ target }) => {
    const form = target instanceof Element && target.closest("form");
    if (!form) return;
    edits++;
    outdateResults();
    clearTimeout(timer);
    if (form.matches("[data-filter]")) timer = setTimeout(filter, TYPING_MILLISECONDS, form);
    if (form.querySelector("[data-region=live]"))
      timer = setTimeout(refreshPreview, TYPING_MILLISECONDS, form);
  });
  document.addEventListener("submit", (event) => {
    clearTimeout(timer);
    const form = event.target;
    if (!(form instanceof HTMLFormElement && form.matches("[data-filter]"))) return;
    event.preventDefault();
    filter(form);
  });
}
