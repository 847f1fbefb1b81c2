// Sends forms without leaving the page, so that no failure can take away what is typed.

import {
  addressOf,
  editor,
  fieldsOf,
  findDraft,
  forgetAllDrafts,
  forgetDraft,
  hasDraft,
  keepDraft,
} from "./drafts.js";
import { enhanceEditors } from "./editor.js";
import { notify } from "./notifications.js";
import { takeRegions, update } from "./page.js";
import { here, request, signInAddress } from "./session.js";

const TYPING_MILLISECONDS = 250;

/** Counts the edits, to tell whether an answer is about what is on the page now. */
let edits = 0;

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

function outdateResults() {
  for (const result of document.querySelectorAll("[data-outdates]")) result.classList.add("stale");
}

/**
 * Shows the answer to a form in place of this page.
 * @param {Document} page
 * @param {string} [result] The id of the part that was asked for.
 */
function show(page, result) {
  const before = editor();
  const isTyped = hasDraft();
  const area = document.querySelector(".editor textarea");
  const place =
    area instanceof HTMLTextAreaElement
      ? { id: area.id, start: area.selectionStart, end: area.selectionEnd, top: area.scrollTop }
      : undefined;
  forgetDraft();
  takeRegions("#content", page);
  document.title = page.title;
  const after = editor();
  if (after) history.replaceState(null, "", addressOf(after));
  if (isTyped || after?.dataset.draft !== before?.dataset.draft) keepDraft();
  enhanceEditors(place);
  const problem = document.getElementById("problem");
  problem?.focus();
  const shown =
    document.getElementById("conflict") ?? problem ?? document.getElementById(result ?? "");
  const top = shown?.getBoundingClientRect().top ?? 0;
  if (top < 0 || top > innerHeight / 2) shown?.scrollIntoView({ block: "nearest" });
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function send(form, button) {
  const fields = fieldsOf(form, button);
  const isSwap = form.matches("[data-region] [data-swap]");
  if (isSwap) fields.set("back", here());
  const isSignOut = form.matches("#account");
  // First, since the page may notice the end of its session and leave before the answer comes.
  if (isSignOut) forgetAllDrafts();
  const editsBefore = edits;
  form.ariaBusy = "true";
  const { page, problem, redirect, isSignedOut } = await request(addressOf(form), fields);
  form.ariaBusy = null;
  const isEditor = form === editor();
  const isEdited = isEditor && edits !== editsBefore;
  if (isSignedOut && isSignOut) {
    location.assign("/sign-in");
  } else if (isSignedOut) {
    if (isEditor) keepDraft();
    location.assign(signInAddress());
  } else if (page && redirect && isSwap) {
    takeRegions("[data-region]", page);
  } else if (redirect) {
    if (isEditor && !isEdited) forgetDraft();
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

/** Has the server show the editor as it was left, if it was left unsaved. */
export async function restoreDraft() {
  const draft = findDraft();
  const main = document.getElementById("content");
  if (!draft || !main) return;
  const fields = new URLSearchParams(draft.fields);
  fields.set("intent", "restore");
  main.inert = true;
  const { page, problem } = await request(draft.address, fields);
  main.inert = false;
  if (page?.querySelector("[data-draft]")) show(page);
  else notify("What you typed cannot be shown now", `${problem ?? ""} Reload to try again.`);
}

export function enhanceForms() {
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
    const form = event.target;
    if (!(form instanceof HTMLFormElement && form.closest(".shell"))) return;
    event.preventDefault();
    clearTimeout(timer);
    if (form.matches("[data-filter]")) filter(form);
    else if (form.ariaBusy !== "true") send(form, event.submitter);
  });
  // The Back button may bring a page back as it was left, however much has changed since.
  addEventListener("pageshow", (event) => {
    if (event.persisted) location.reload();
  });
}
