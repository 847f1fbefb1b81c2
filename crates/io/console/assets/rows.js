// Adds and removes the rows of a list or a map.

/** @param {Element} row */
function clear(row) {
  for (const cell of [...row.querySelectorAll("input"), ...row.querySelectorAll("select")]) {
    cell.value = "";
    cell.ariaInvalid = null;
    cell.removeAttribute("aria-describedby");
  }
  row.querySelector(".faults")?.remove();
}

/** @param {Element} button */
function addRow(button) {
  const row = button.previousElementSibling?.cloneNode(true);
  if (!(row instanceof Element)) return;
  clear(row);
  button.before(row);
  row.querySelector("input")?.focus();
}

/** @param {Element} row */
function removeRow(row) {
  const rows = row.parentElement;
  // The last one stays, since new ones are copied from it.
  if (rows?.querySelectorAll(".row").length === 1) clear(row);
  else row.remove();
  const add = rows?.querySelector("[data-add-row]");
  if (add instanceof HTMLElement) add.focus();
  rows?.dispatchEvent(new Event("input", { bubbles: true }));
}

export function enhanceRows() {
  document.addEventListener("click", (event) => {
    if (!(event.target instanceof Element)) return;
    const add = event.target.closest("[data-add-row]");
    if (add) {
      event.preventDefault();
      addRow(add);
    }
    const row = event.target.closest("[data-remove-row]")?.closest(".row");
    if (row) removeRow(row);
  });
}
