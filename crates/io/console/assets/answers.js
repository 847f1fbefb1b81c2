// Shows an editor as the server has made it anew, and keeps its draft in step.

import { addressOf, editor, findDraft, forgetDraft, hasDraft, keepDraft } from "./drafts.js";
import { enhanceEditors } from "./editor.js";
import { notify } from "./notifications.js";
import { takeRegions } from "./page.js";
import { request } from "./session.js";

/**
 * Shows the answer to a form in place of this page.
 * @param {Document} page
 * @param {string} [result] The id of the part that was asked for.
 */
export function show(page, result) {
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
