// Replaces parts of the page with the same parts of a newer one. Only the server makes markup.

import { canLeave } from "./drafts.js";
import { request, signInAddress } from "./session.js";

const REFRESH_MILLISECONDS = 10000;
const REFRESHED = "[data-refresh]";

/** Counts what the user has asked for, so that a slow answer cannot undo a later one. */
let turns = 0;

/**
 * Says whether the page is current, by the last answer. Without a session it gives way to the one
 * that signs in. If that would lose a text, it hides the text from whoever comes by.
 * @param {import("./session.js").Answer} answer
 */
export function showOutage({ problem, isSignedOut }) {
  if (isSignedOut && canLeave()) location.replace(signInAddress());
  const content = document.getElementById("content");
  if (content && (isSignedOut || !problem)) content.style.display = isSignedOut ? "none" : "";
  const outage = document.getElementById("outage");
  const [words, link] = [outage?.querySelector("span"), outage?.querySelector("a")];
  if (!outage || !words || !link) return;
  outage.hidden = !problem;
  words.textContent = problem ? `This page is not current. ${problem}` : "";
  link.hidden = !isSignedOut;
  link.href = signInAddress();
}

/**
 * Fetches a page, and takes from it the regions that `selector` picks.
 * @param {string} selector
 * @param {string} address
 * @param {URLSearchParams} [body] With one, it is a POST.
 */
export async function update(selector, address, body) {
  const turn = ++turns;
  const answer = await request(address, body);
  if (turn !== turns) return;
  showOutage(answer);
  if (answer.page && !answer.problem) takeRegions(selector, answer.page);
}

/**
 * @param {string} selector
 * @param {Document} page
 */
export function takeRegions(selector, page) {
  turns++;
  swap(selector, page);
}

/**
 * @param {string} selector
 * @param {Document} page
 */
function swap(selector, page) {
  const focused = document.activeElement?.id;
  for (const region of document.querySelectorAll(selector)) {
    const newer = page.getElementById(region.id);
    if (newer) region.replaceChildren(...newer.childNodes);
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  document.getElementById("newer")?.toggleAttribute("hidden", true);
  localizeTimes();
}

/** @param {Element | null} region */
function rowsOf(region) {
  return [...(region?.querySelectorAll(".name") ?? [])].map((name) => name.outerHTML).join();
}

/**
 * Whether a newer region would take something from under the reader.
 * @param {Element} region
 * @param {Element | null} newer
 */
function wouldDisturb(region, newer) {
  const selection = getSelection();
  const isHeld =
    region.matches(":has([open])") ||
    (selection?.type === "Range" && selection.containsNode(region, true));
  const isRead = region.matches(":hover, :focus-within") || scrollY > 0;
  const shifts = rowsOf(region) !== "" && rowsOf(region) !== rowsOf(newer);
  return { isHeld: isHeld || (isRead && shifts), shifts };
}

/** Brings the page up to date. If that would move what is being read, it offers to. */
export async function refresh() {
  if (document.hidden) return;
  const turn = turns;
  const answer = await request(location.href);
  if (turn !== turns) return;
  showOutage(answer);
  const { page, problem } = answer;
  if (!page || problem) return;
  const regions = [...document.querySelectorAll(REFRESHED)];
  const effects = regions.map((region) => wouldDisturb(region, page.getElementById(region.id)));
  if (!effects.some(({ isHeld }) => isHeld)) swap(REFRESHED, page);
  else if (effects.some(({ shifts }) => shifts))
    document.getElementById("newer")?.removeAttribute("hidden");
}

export function keepFresh() {
  const refreshRegions = () => document.querySelector(REFRESHED) && refresh();
  setInterval(refreshRegions, REFRESH_MILLISECONDS);
  document.addEventListener("visibilitychange", refreshRegions);
  document
    .getElementById("newer")
    ?.addEventListener("click", () => update(REFRESHED, location.href));
}

export function localizeTimes() {
  for (const time of document.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    if (time.dataset.style === "clock")
      time.textContent = date.toLocaleTimeString([], { timeStyle: "short" });
    if (time.dataset.style === "full")
      time.textContent = date.toLocaleString([], { dateStyle: "medium", timeStyle: "long" });
  }
}
