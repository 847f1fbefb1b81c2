// Sends forms without leaving the page, so that no failure can take away what is typed.

import { show } from "./answers.js";
import { addressOf, editor, fieldsOf, forgetDraft, keepDraft, rebaseDraft } from "./drafts.js";
import { notify } from "./notifications.js";
import { takeRegions } from "./page.js";
import { here, request, signInAddress } from "./session.js";
import { editCount, outdateResults } from "./typing.js";

/** Filters, signing in and signing out have ways of their own. */
const SENT = "#content form:not([data-filter])";

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function send(form, button) {
  const fields = fieldsOf(form, button);
  const isSwap = form.matches("[data-region] [data-swap]");
  if (isSwap) fields.set("back", here());
  const editsBefore = editCount();
  form.ariaBusy = "true";
  const { page, problem, redirect, isSignedOut } = await request(addressOf(form), fields);
  form.ariaBusy = null;
  const isEditor = form === editor();
  const isEdited = isEditor && editCount() !== editsBefore;
  if (isSignedOut) {
    if (isEditor) keepDraft();
    location.assign(signInAddress());
  } else if (page && redirect && isSwap) {
    takeRegions("[data-region]", page);
  } else if (redirect) {
    // What is typed from here on would be kept with the version that has just been replaced.
    form.inert = isEditor;
    if (isEdited) await rebaseDraft(new URL(redirect).pathname);
    else if (isEditor) forgetDraft();
    location.assign(redirect);
  } else if (page?.querySelector("main form[id]") && !isSwap && !isEdited) {
    show(page, button?.dataset.shows);
  } else {
    if (page && isEdited) {
      takeRegions("[data-result]", page);
      outdateResults();
    }
    if (problem) notify("That was not done", problem);
  }
}

export function enhanceForms() {
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!(form instanceof HTMLFormElement && form.matches(SENT))) return;
    event.preventDefault();
    if (form.ariaBusy !== "true") send(form, event.submitter);
  });
}
