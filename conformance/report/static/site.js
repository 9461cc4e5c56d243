"use strict";

/** Keeps a form and the address bar in step, so that every view has a link. */
function connect(form, draw) {
  for (const [name, value] of new URLSearchParams(location.search)) {
    if (form.elements[name]) form.elements[name].value = value;
  }
  const values = () => Object.fromEntries(new FormData(form));
  form.addEventListener("input", () => {
    const query = new URLSearchParams(Object.entries(values()).filter(([, value]) => value));
    history.replaceState(null, "", `?${query}${location.hash}`);
    draw(values());
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = false;
  draw(values());
}

function hasAllWords(text, query) {
  return query.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

function filterMatrix(form) {
  const rows = [...document.querySelectorAll(".matrix tbody tr")].map((element) => {
    const cells = [...element.querySelectorAll("td")];
    const messages = cells.map((cell) => cell.firstElementChild?.title ?? "");
    return { element, cells, text: [element.textContent, element.dataset.rules, ...messages].join(" ").toLowerCase() };
  });
  const fails = (cell) => cell.matches(".fail, .crash");
  connect(form, ({ view, area, level, linker, target, q }) => {
    const tool = linker && form.elements.linker.selectedOptions[0].textContent;
    let shown = 0;
    for (const { element, cells, text } of rows) {
      const mine = cells.filter((cell) => !tool || cell.dataset.tool === tool);
      const levels = mine.map((cell) => cell.dataset.level).filter(Boolean);
      const inView = {
        disagreements: "disagrees" in element.dataset,
        failures: mine.some(fails),
        alone: mine.some(fails) && cells.filter(fails).length === 1,
        changed: mine.some((cell) => "changed" in cell.dataset),
      };
      element.hidden = !(
        (!view || inView[view]) &&
        mine.some((cell) => cell.firstElementChild) &&
        (!area || element.dataset.area === area) &&
        (!target || element.dataset.target === target) &&
        (!level || (levels.length ? levels : element.dataset.levels.split(" ")).includes(level)) &&
        hasAllWords(text, q)
      );
      shown += !element.hidden;
    }
    // Views that compare linkers keep the other columns.
    for (const cell of document.querySelectorAll(".matrix [data-tool]")) {
      cell.hidden = Boolean(tool) && !view && cell.dataset.tool !== tool;
    }
    form.querySelector("output").value = `${shown} of ${rows.length} rows`;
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
  });
}

function openLinkedReproducer() {
  document.getElementById(location.hash.slice(1))?.querySelector(":scope > .reproducer")?.setAttribute("open", "");
}

document.querySelectorAll("#filters").forEach(filterMatrix);
document.querySelectorAll("#file-filters").forEach(listFindings);
document.querySelectorAll(".copy").forEach(offerCopy);
addEventListener("hashchange", openLinkedReproducer);
openLinkedReproducer();
