"use strict";
const byId = (id) => document.getElementById(id);

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const rows = byId("parameters").tBodies[0].rows;
  let shown = 0;
  for (const row of rows) {
    const text = row.textContent.toLowerCase();
    const wanted = !byId("changed").checked || row.classList.contains("changed");
    row.hidden = !wanted || !words.every((word) => text.includes(word));
    shown += row.hidden ? 0 : 1;
  }
  byId("shown").textContent = `${shown} of ${rows.length}`;
}

// Only the parts that differ are replaced, so that a selection or a scrolled list elsewhere stays.
const drawn = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.outerHTML]));

function redraw(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  document.title = page.title;
  for (const part of page.querySelectorAll("[data-live]")) {
    if (drawn.get(part.id) !== part.outerHTML) {
      drawn.set(part.id, part.outerHTML);
      byId(part.id).hidden = part.hidden;
      byId(part.id).replaceChildren(...part.childNodes);
    }
  }
  filter();
}

let tag = '""';

async function follow() {
  try {
    const address = location.origin + location.pathname + location.search;
    const answer = await fetch(address, { headers: { "If-None-Match": tag }, signal: AbortSignal.timeout(5000) });
    const ours = answer.headers.has("Mca-Inspect");
    if (ours && answer.ok) {
      redraw(await answer.text());
      tag = answer.headers.get("Etag");
    }
    byId("offline").hidden = ours;
  } catch {
    byId("offline").hidden = false;
  }
  setTimeout(follow, 1000);
}

byId("search").addEventListener("input", filter);
byId("changed").addEventListener("change", filter);
filter();
follow();
