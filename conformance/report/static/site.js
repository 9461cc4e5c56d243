"use strict";

/** Keeps a form and the address bar in step, so that every view has a link and Back undoes a choice. */
function connect(form, draw) {
  const values = () => Object.fromEntries(new FormData(form));
  const notice = Object.assign(document.createElement("p"), { className: "absent", hidden: true });
  form.after(notice);
  function fromAddress() {
    const unknown = [];
    form.reset();
    for (const [name, value] of new URLSearchParams(location.search)) {
      const field = form.elements[name];
      if (field) field.value = value;
      if (field && field.value !== value) {
        field.value = "";
        unknown.push(`${name} "${value}"`);
      }
    }
    notice.hidden = !unknown.length;
    notice.textContent = `These results have no ${unknown.join(" and no ")}, so that filter is off.`;
    draw(values());
  }
  form.addEventListener("input", (event) => {
    const query = new URLSearchParams(Object.entries(values()).filter(([, value]) => value));
    // A search is one step, not one for each letter.
    const typing = event.target.type === "search";
    history[typing && history.state?.typing ? "replaceState" : "pushState"]({ typing }, "", `?${query}${location.hash}`);
    notice.hidden = true;
    draw(values());
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("popstate", fromAddress);
  // After Back, the browser fills a form in again, later than this script.
  form.autocomplete = "off";
  form.hidden = false;
  fromAddress();
}

/** A clause such as "gABI 3.1" is one word, and does not find 3.10. */
function hasAllWords(text, query) {
  const words = query.toLowerCase().match(/gabi \d[\d.]*|\S+/g) ?? [];
  const escaped = (word) => word.replaceAll(".", "\\.");
  return words.every((word) => (word.includes(" ") ? new RegExp(`${escaped(word)}(?!\\d)`).test(text) : text.includes(word)));
}

function count(form, shown, total, noun) {
  form.querySelector("output").value = shown ? `${shown} of ${total} ${noun}` : `None of the ${total} ${noun} matches.`;
}

function filterMatrix(form) {
  const rows = [...document.querySelectorAll(".matrix tbody tr")].map((element) => ({
    element,
    cells: [...element.querySelectorAll("td")],
    name: `${element.firstElementChild.textContent} ${element.dataset.rules}`,
  }));
  const fails = (cell) => cell.matches(".fail, .crash");
  connect(form, ({ view, area, level, linker, target, q }) => {
    const tool = linker && form.elements.linker.selectedOptions[0].textContent;
    // Views that compare linkers keep the other columns, where there is room.
    const alone = Boolean(tool) && (!view || matchMedia("(max-width: 700px)").matches);
    for (const cell of document.querySelectorAll(".matrix [data-tool]")) cell.hidden = alone && cell.dataset.tool !== tool;
    for (const { element, cells, name } of rows) {
      const mine = cells.filter((cell) => !tool || cell.dataset.tool === tool);
      const levels = mine.map((cell) => cell.dataset.level).filter(Boolean);
      const said = cells.filter((cell) => !cell.hidden).map((cell) => `${cell.textContent} ${cell.firstElementChild?.title}`);
      const inView = {
        disagreements: "disagrees" in element.dataset,
        failures: mine.some(fails),
        alone: mine.some(fails) && "alone" in element.dataset,
        changed: mine.some((cell) => "changed" in cell.dataset),
      };
      element.hidden = !(
        (!view || inView[view]) &&
        mine.some((cell) => cell.firstElementChild) &&
        (!area || element.dataset.area === area) &&
        (!target || element.dataset.target === target) &&
        (!level || (levels.length ? levels : element.dataset.levels.split(" ")).includes(level)) &&
        hasAllWords([name, ...said].join(" ").toLowerCase(), q)
      );
    }
    for (const table of document.querySelectorAll(".matrix")) {
      const first = table.querySelector("tbody tr:not([hidden]) a");
      table.closest("section").hidden = !first;
      if (first) makeTabStop(table, first);
    }
    count(form, rows.filter((row) => !row.element.hidden).length, rows.length, "rows");
  });
}

function makeTabStop(table, link) {
  table.querySelector('a[tabindex="0"]')?.setAttribute("tabindex", -1);
  link.tabIndex = 0;
}

/** A matrix is one stop for Tab, and the arrow keys move inside it. */
function moveByArrows(table) {
  table.querySelectorAll("a").forEach((link, index) => (link.tabIndex = index ? -1 : 0));
  table.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
    if (!step || event.altKey) return;
    const here = event.target.closest("td, th");
    let [row, column] = [here.parentElement.rowIndex, here.cellIndex];
    for (let cell = here; cell; cell = table.rows[(row += step[0])]?.cells[(column += step[1])]) {
      const link = cell.querySelector("a");
      if (cell !== here && link?.offsetParent) {
        makeTabStop(table, link);
        link.focus();
        return event.preventDefault();
      }
    }
  });
}

/** The browser brings back the page's position, but not that of a table which scrolls by itself. */
function rememberPosition(box, index) {
  const key = `table${index}`;
  const restore = () => box.scrollTo(...(history.state?.[key] ?? [0, 0]));
  const remember = () => history.replaceState({ ...history.state, [key]: [box.scrollLeft, box.scrollTop] }, "");
  box.addEventListener("scrollend", remember);
  box.addEventListener("click", remember);
  addEventListener("popstate", restore);
  restore();
}

function searchItems(form) {
  const items = [...document.querySelectorAll("[data-search]")];
  connect(form, ({ q }) => {
    for (const item of items) {
      const text = "searchOnly" in item.dataset ? "" : item.textContent;
      item.hidden = !hasAllWords(`${item.dataset.search} ${text}`.toLowerCase(), q);
    }
    for (const section of document.querySelectorAll(".searched")) section.hidden = !section.querySelector("[data-search]:not([hidden])");
    count(form, items.filter((item) => !item.hidden).length, items.length, "entries");
  });
}

function listFindings(form) {
  const PAGE = 200;
  const body = document.querySelector("#file-findings tbody");
  const more = document.getElementById("more");
  const texts = window.FINDINGS.map((finding) => finding.join(" ").toLowerCase());
  let matches = [];
  function drawMore() {
    for (const finding of matches.slice(body.rows.length, body.rows.length + PAGE)) {
      const row = body.insertRow();
      for (const text of finding) row.insertCell().textContent = text;
    }
    more.hidden = body.rows.length >= matches.length;
    form.querySelector("output").value = `${body.rows.length} shown of ${matches.length.toLocaleString("en")}`;
  }
  more.addEventListener("click", drawMore);
  connect(form, ({ level, q }) => {
    matches = window.FINDINGS.filter((finding, index) => (!level || finding[0] === level) && hasAllWords(texts[index], q));
    body.replaceChildren();
    drawMore();
  });
}

function offerCopy(button) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const text = button.nextElementSibling;
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(text);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

function closeMenus() {
  for (const menu of document.querySelectorAll("nav details[open]")) {
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    menu.open = false;
  }
}

function openLinked() {
  const linked = document.getElementById(location.hash.slice(1));
  (linked?.matches("details") ? linked : linked?.querySelector(":scope > .reproducer"))?.setAttribute("open", "");
}

// Addresses of the matrix's views that release 0.1.0 made lead to the front page.
if (document.getElementById("further") && (/[?&](view|area|level|linker|target|q)=/.test(location.search) || location.hash === "#matrix")) {
  location.replace(`matrix.html${location.search}`);
}
document.querySelectorAll(".matrix").forEach(moveByArrows);
document.querySelectorAll("#filters").forEach(filterMatrix);
document.querySelectorAll("#search").forEach(searchItems);
document.querySelectorAll("#file-filters").forEach(listFindings);
document.querySelectorAll(".tall").forEach(rememberPosition);
document.querySelectorAll(".copy").forEach(offerCopy);
addEventListener("keydown", (event) => event.key === "Escape" && closeMenus());
addEventListener("click", (event) => event.target.closest("nav details") || closeMenus());
addEventListener("hashchange", openLinked);
openLinked();
