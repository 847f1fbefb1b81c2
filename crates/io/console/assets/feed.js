// Follows decisions as they are made: a notification and a count on every page, and the list on its own.

import { notify } from "./notifications.js";
import { refresh, showOutage } from "./page.js";

/**
 * @typedef {object} Notice
 * @property {string} id
 * @property {string} outcome
 * @property {boolean} shadow
 * @property {boolean} dryRun
 * @property {string} kind
 * @property {string} namespace
 * @property {string} name
 * @property {string} generateName
 * @property {{rule: string, message?: string}[]} violations
 */

const UNSEEN = "unseen-denials";
/** A burst of decisions makes one notification, and one update of the list. */
const GATHER_MILLISECONDS = 400;
const RETRY_MILLISECONDS = 15000;

/** @param {number} count */
function setUnseen(count) {
  sessionStorage.setItem(UNSEEN, String(count));
  const badge = document.getElementById("unseen");
  if (!badge) return;
  badge.hidden = count === 0;
  badge.textContent = count > 99 ? "99+" : String(count || "");
}

/** @param {Notice[]} notices */
function announce(notices) {
  const denials = notices.filter((notice) => notice.outcome === "denied");
  const hasList = document.querySelector("[data-follows]") !== null;
  if (!hasList) setUnseen(Number(sessionStorage.getItem(UNSEEN)) + denials.length);
  if (hasList || document.querySelector("[data-counts]")) refresh();
  const last = denials.at(-1);
  if (!last) return;
  const name = [last.namespace, last.name || last.generateName].filter(Boolean).join("/");
  const more = denials.length > 1 ? `, and ${denials.length - 1} more` : "";
  const first = last.violations[0];
  notify(
    `${last.shadow ? "Would deny" : "Denied"} ${last.kind} ${name}${last.dryRun ? " (dry run)" : ""}${more}`,
    first ? `[${first.rule}] ${first.message ?? ""}` : "",
    more ? "/rejections" : `/rejections/${encodeURIComponent(last.id)}`,
  );
}

export function followDecisions() {
  let after = document.getElementById("toasts")?.dataset.feed ?? "";
  if (!after) return;
  setUnseen(document.querySelector("[data-follows]") ? 0 : Number(sessionStorage.getItem(UNSEEN)));
  /** @type {Notice[]} */
  const gathered = [];
  /** @type {EventSource | undefined} */
  let source;
  const showState = () =>
    document
      .getElementById("live")
      ?.toggleAttribute("hidden", source?.readyState !== EventSource.OPEN);

  // Over HTTP/1.1 a browser has six connections for all its tabs, so hidden ones let go of theirs.
  const connect = () => {
    source?.close();
    if (document.hidden) return;
    source = new EventSource(`/events?after=${encodeURIComponent(after)}`);
    source.addEventListener("open", () => {
      showState();
      if (!document.querySelector("[data-refresh]")) showOutage({});
    });
    source.addEventListener("error", () => {
      showState();
      if (source?.readyState !== EventSource.CLOSED) return;
      // The server has turned it away, perhaps because the session has ended.
      refresh();
      setTimeout(connect, RETRY_MILLISECONDS);
    });
    source.addEventListener("decision", (event) => {
      after = event.lastEventId;
      const count = gathered.push(JSON.parse(event.data));
      if (count === 1) setTimeout(() => announce(gathered.splice(0)), GATHER_MILLISECONDS);
    });
  };
  document.addEventListener("visibilitychange", connect);
  connect();
}
