// Following: the page asks for itself each second, and changes only the nodes that differ.
// The others stay in place, and so do the selection, the focus and whatever is scrolled.

const byId = (id) => document.getElementById(id);

// update makes a node like its newer version, whose children it may take.
function update(node, newer) {
  if (node.isEqualNode(newer)) {
    return;
  }
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.data = newer.data;
    return;
  }
  for (const name of node.getAttributeNames().filter((name) => !newer.hasAttribute(name))) {
    node.removeAttribute(name);
  }
  for (const { name, value } of newer.attributes) {
    node.setAttribute(name, value);
  }
  updateChildren(node, newer);
}

// childrenByKey names each child by its data-key or its kind, and by its place among those that are alike in that.
function childrenByKey(node) {
  const counts = new Map();
  return new Map([...node.childNodes].map((child) => {
    const kind = `${child.nodeName} ${child.dataset?.key ?? ""}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return [`${kind} ${counts.get(kind)}`, child];
  }));
}

function updateChildren(node, newer) {
  const present = childrenByKey(node);
  const wanted = childrenByKey(newer);
  for (const [key, child] of present) {
    if (!wanted.has(key)) {
      child.remove();
    }
  }
  let next = node.firstChild;
  for (const [key, newerChild] of wanted) {
    const child = present.get(key) ?? newerChild;
    update(child, newerChild);
    if (child === next) {
      next = next.nextSibling;
    } else {
      node.insertBefore(child, next);
    }
  }
}

let title = document.title;
let tag = '""';

function redraw(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  title = page.title;
  for (const part of page.querySelectorAll("[data-live]")) {
    update(byId(part.id), part);
  }
  filter();
}

// refresh reports whether the program has answered. A proxy's error page is no answer.
async function refresh() {
  const address = location.origin + location.pathname + location.search;
  const answer = await fetch(address, { headers: { "If-None-Match": tag }, signal: AbortSignal.timeout(5000) });
  const isOurs = answer.headers.has("Mca-Inspect");
  if (isOurs && answer.ok) {
    redraw(await answer.text());
    tag = answer.headers.get("Etag");
  }
  return isOurs;
}

async function follow() {
  const inContact = await refresh().catch(() => false);
  byId("offline").hidden = inContact;
  byId("no-contact").hidden = inContact;
  document.title = inContact ? title : `No contact! ${title}`;
  setTimeout(follow, 1000);
}

byId("search").addEventListener("input", filter);
byId("changed").addEventListener("change", filter);
filter();
follow();
