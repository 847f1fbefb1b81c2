// Keeps what is typed into an editor for as long as its tab is open, until it is saved or discarded.

import { owner } from "./owner.js";
import { here, request } from "./session.js";

const PREFIX = "draft ";

/**
 * @typedef {object} Draft
 * @property {string} key That of a stored object is the address of its YAML editor.
 * @property {string} [owner] Who typed it.
 * @property {string} address Of the editor that it was typed into.
 * @property {string} fields All of them, with the version that the editor was opened with.
 */

/** Whether leaving the page would lose what is typed, because it was too large to keep. */
let isAtRisk = false;

export function editor() {
  const form = document.querySelector("form[data-draft]");
  return form instanceof HTMLFormElement ? form : undefined;
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} [button]
 */
export function fieldsOf(form, button) {
  return new URLSearchParams(
    [...new FormData(form, button)].map(([name, value]) => [name, String(value)]),
  );
}

/**
 * A field of the same name hides a form's property, so this asks for the attribute.
 * @param {Element} form
 */
export function addressOf(form) {
  return form.getAttribute("action") ?? here();
}

/** @returns {Draft[]} */
function allDrafts() {
  const names = Object.keys(sessionStorage).filter((name) => name.startsWith(PREFIX));
  return names.map((name) => JSON.parse(sessionStorage.getItem(name) ?? ""));
}

/** The draft of this page. The page of an object that has been deleted has no editor. */
export function findDraft() {
  const key = editor()?.dataset.draft;
  const isGone = !key && document.getElementById("problem");
  const objectKey = location.pathname.replace(/(\/yaml)?\/?$/, "/yaml");
  const isOfGone = (/** @type {Draft} */ draft) =>
    isGone && (draft.key === objectKey || draft.address === here());
  return allDrafts().find(
    (draft) => draft.owner === owner && (draft.key === key || isOfGone(draft)),
  );
}

/** @param {Draft} draft In place of this page's. */
function store(draft) {
  // If there is no room, an older text must not come back in its place.
  forgetDraft();
  try {
    sessionStorage.setItem(PREFIX + draft.key, JSON.stringify(draft));
  } catch {
    isAtRisk = true;
  }
}

export function keepDraft() {
  const form = editor();
  if (!form) return;
  const fields = fieldsOf(form);
  fields.delete("proof");
  store({ key: form.dataset.draft ?? "", owner, address: addressOf(form), fields: String(fields) });
}

/**
 * Makes what was typed during a save an edit of the version that was saved.
 * @param {string} path Of the saved object's page.
 */
export async function rebaseDraft(path) {
  const key = `${path}/yaml`;
  const { page } = await request(key);
  const base = page?.querySelector("[name=base]")?.getAttribute("value");
  const draft = findDraft();
  if (!draft || !base) return;
  const fields = new URLSearchParams(draft.fields);
  const text = fields.get("text");
  if (text !== null) {
    const [before, after] = [fields.get("base") ?? base, base].map(
      (object) => JSON.parse(object).metadata.resourceVersion,
    );
    const version = new RegExp(`(resourceVersion\\W+)${before}\\b`);
    fields.set(
      "text",
      text.replace(version, (_, start) => start + after),
    );
  }
  fields.set("base", base);
  fields.delete("start");
  fields.delete("written");
  store({ key, owner, address: text === null ? path : key, fields: String(fields) });
}

export function canLeave() {
  return !isAtRisk;
}

export function hasDraft() {
  return isAtRisk || findDraft() !== undefined;
}

export function forgetDraft() {
  const draft = findDraft();
  if (draft) sessionStorage.removeItem(PREFIX + draft.key);
  isAtRisk = false;
}

/** The next person at this browser is not to see them. */
export function forgetAllDrafts() {
  sessionStorage.clear();
  isAtRisk = false;
}

export function keepDrafts() {
  for (const draft of allDrafts()) {
    if (owner !== undefined && draft.owner !== owner) sessionStorage.removeItem(PREFIX + draft.key);
  }
  document.addEventListener("input", ({ target }) => {
    if (target instanceof Node && editor()?.contains(target)) keepDraft();
  });
  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element && target.closest("[data-discard]"))) return;
    forgetDraft();
    location.reload();
  });
  addEventListener("beforeunload", (event) => {
    if (isAtRisk) event.preventDefault();
  });
}
