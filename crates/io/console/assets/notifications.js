// The notes at the edge of the window. Each goes after a while, or when it is closed.

const TOAST_MILLISECONDS = 8000;
const MAX_TOASTS = 3;

/**
 * Removes one after a while, but not from under the pointer or the focus.
 * @param {Element} toast
 */
function retire(toast) {
  setTimeout(
    () => (toast.matches(":hover, :focus-within") ? retire(toast) : toast.remove()),
    TOAST_MILLISECONDS,
  );
}

/** @param {Element} toast */
function finish(toast) {
  const close = document.getElementById("close");
  if (close instanceof HTMLTemplateElement) toast.append(close.content.cloneNode(true));
  toast.querySelector("[data-close]")?.addEventListener("click", () => toast.remove());
  retire(toast);
}

/**
 * Shows a notification. Its words are set as text.
 * @param {string} title
 * @param {string} detail
 * @param {string} [address] Where it leads.
 */
export function notify(title, detail, address) {
  const toast = document.createElement("div");
  toast.className = "toast bad";
  const words = toast.appendChild(document.createElement(address ? "a" : "div"));
  if (address) words.setAttribute("href", address);
  words.appendChild(document.createElement("strong")).textContent = title;
  words.appendChild(document.createElement("span")).textContent = detail;
  const toasts = document.getElementById("toasts");
  toasts?.append(toast);
  if (toasts && toasts.childElementCount > MAX_TOASTS) toasts.firstElementChild?.remove();
  finish(toast);
}

export function enhanceNotifications() {
  document.querySelectorAll(".toast").forEach(finish);
}
