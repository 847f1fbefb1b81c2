// Every request of the script, and what it learns from them about the session.

const RETURN_TO = "return-to";

/**
 * @typedef {object} Answer
 * @property {Document} [page] There is none if the server was not reached.
 * @property {string} [problem] What went wrong, if anything did.
 * @property {string} [redirect] Where it led, if not to the address that was asked for.
 * @property {boolean} [isSignedOut]
 * @property {number} [status]
 */

/** @param {Document} page */
function sessionOf(page) {
  const account = page.getElementById("account");
  const user = account?.querySelector("strong")?.textContent;
  return { account, user, proof: account?.querySelector("input")?.value };
}

export function signedInUser() {
  return sessionOf(document).user ?? undefined;
}

export function here() {
  return location.pathname + location.search;
}

export function signInAddress() {
  return `/sign-in?${new URLSearchParams({ next: here(), ended: "true" })}`;
}

/**
 * @param {string} address
 * @param {URLSearchParams} [body]
 * @returns {Promise<Answer>}
 */
async function fetchPage(address, body) {
  body?.set("proof", sessionOf(document).proof ?? "");
  try {
    const response = await fetch(address, body && { method: "POST", body });
    if (new URL(response.url).pathname === "/sign-in")
      return { isSignedOut: true, problem: "Your session has ended." };
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const { ok, status, redirected, url } = response;
    const problem = page.getElementById("problem")?.textContent ?? `The answer was ${status}.`;
    return {
      page,
      status,
      problem: ok ? undefined : problem,
      redirect: redirected ? url : undefined,
    };
  } catch (error) {
    const isStopped = error instanceof DOMException && error.name === "AbortError";
    return { problem: isStopped ? "It was stopped." : "The server cannot be reached." };
  }
}

/**
 * Fetches a page. If the same user has signed in again in another tab, this one goes on in that session.
 * @param {string} address
 * @param {URLSearchParams} [body] With one, it is a POST.
 * @returns {Promise<Answer>}
 */
export async function request(address, body) {
  const own = sessionOf(document);
  const answer = await fetchPage(address, body);
  const newer = answer.page && sessionOf(answer.page);
  if (!newer?.account || newer.proof === own.proof) return answer;
  if (newer.user !== own.user) {
    // This page, and what is typed into it, is someone else's.
    document.body.replaceChildren();
    location.reload();
    return {};
  }
  own.account?.replaceChildren(...newer.account.childNodes);
  return body && answer.status === 403 ? fetchPage(address, body) : answer;
}

/** Leads back to where the session ended, whether one signs in by token, by link or in another tab. */
export function enhanceSignIn() {
  const form = document.querySelector("form[action='/sign-in']");
  const next = form?.querySelector("[name=next]");
  if (!(form instanceof HTMLFormElement && next instanceof HTMLInputElement)) {
    sessionStorage.removeItem(RETURN_TO);
    return;
  }
  next.value ||= sessionStorage.getItem(RETURN_TO) ?? "";
  sessionStorage.setItem(RETURN_TO, next.value);
  if (form.matches("[data-submit]")) form.submit();
  document.addEventListener("visibilitychange", async () => {
    if (document.hidden || !next.value) return;
    const { redirect } = await fetchPage(`/sign-in?${new URLSearchParams({ next: next.value })}`);
    if (redirect) location.replace(redirect);
  });
}
