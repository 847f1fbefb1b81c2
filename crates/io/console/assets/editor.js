// Line numbers for a text area, with the lines at fault marked. Tab still moves the focus.

/** @param {HTMLTextAreaElement} area */
function addGutter(area) {
  const gutter = document.createElement("div");
  gutter.className = "gutter";
  gutter.ariaHidden = "true";
  area.before(gutter);
  const follow = () => {
    const count = area.value.split("\n").length;
    for (let line = gutter.children.length; line > count; line--) gutter.lastElementChild?.remove();
    for (let line = gutter.children.length + 1; line <= count; line++) {
      gutter.appendChild(document.createElement("div")).textContent = String(line);
    }
    gutter.scrollTop = area.scrollTop;
  };
  follow();
  const marked = (area.dataset.marked ?? "").split(" ").filter(Boolean).map(Number);
  for (const line of marked) gutter.children[line - 1]?.classList.add("fault");
  if (marked.length > 0) scrollTo(area, Math.min(...marked));
  area.addEventListener("input", () => {
    follow();
    // They are about the text as it was.
    for (const mark of gutter.querySelectorAll(".fault")) mark.classList.remove("fault");
  });
  area.addEventListener("scroll", () => {
    gutter.scrollTop = area.scrollTop;
  });
}

/**
 * @param {HTMLTextAreaElement} area
 * @param {number} line
 */
function scrollTo(area, line) {
  area.scrollTop =
    line * Number.parseFloat(getComputedStyle(area).lineHeight) - area.clientHeight / 2;
}

/**
 * @param {HTMLTextAreaElement} area
 * @param {number} line
 */
function select(area, line) {
  const lines = area.value.split("\n").slice(0, line);
  const end = lines.join("\n").length;
  area.focus();
  area.setSelectionRange(end - (lines.at(-1) ?? "").trimStart().length, end);
  scrollTo(area, line);
}

/** @param {{id: string, start: number, end: number, top: number}} [place] Where the user was. */
export function enhanceEditors(place) {
  const area = document.querySelector(".editor textarea");
  if (!(area instanceof HTMLTextAreaElement)) return;
  if (place?.id === area.id) {
    area.setSelectionRange(place.start, place.end);
    area.scrollTop = place.top;
  }
  addGutter(area);
  area.addEventListener("keydown", (event) => {
    const button = document.querySelector("[data-shortcut]");
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && button instanceof HTMLElement)
      button.click();
  });
  for (const excerpt of document.querySelectorAll("[data-line]")) {
    excerpt.addEventListener("click", (event) => {
      event.preventDefault();
      if (!excerpt.closest(".stale")) select(area, Number(excerpt.getAttribute("data-line")));
    });
  }
}
