// Searching: a word may be typed as a settings file has it.

// fold drops what differs among the spellings of a name, as in disk.folder, DISK_FOLDER and diskFolder.
const fold = (text) => text.toLowerCase().replace(/[._\-/]/g, "");

const seconds = { ns: 1e-9, us: 1e-6, "µs": 1e-6, ms: 1e-3, s: 1, m: 60, h: 3600, d: 86400, w: 604800 };

// amounts returns what a word stands for as a size and as a duration, so that 1024k finds 1MiB and 90s finds 1m30s.
function amounts(word) {
  const found = [];
  const text = word.toLowerCase().replaceAll("_", "");
  const size = /^(\d+(?:\.\d+)?)(?:([kmgt])i?)?b?$/.exec(text);
  if (size) {
    found.push(`${size[1] * 1024 ** " kmgt".indexOf(size[2] ?? " ")} bytes`);
  }
  const terms = [...text.matchAll(/(\d+(?:\.\d+)?)(ns|us|µs|ms|[smhdw])/gy)];
  if (terms.length > 0 && terms.map((term) => term[0]).join("") === text) {
    found.push(`${terms.reduce((sum, term) => sum + term[1] * seconds[term[2]], 0).toPrecision(12)} seconds`);
  }
  return found;
}

// wordsOf leaves out the punctuation of TOML, and keeps a size together with its unit.
function wordsOf(text) {
  return text.replace(/(\d) (?=[kmgt]i?b\b)/gi, "$1").split(/[\s="',[\]{}]+/).filter(Boolean);
}

function textOf(row) {
  const pieces = [];
  for (const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT); walker.nextNode(); ) {
    pieces.push(walker.currentNode.data);
  }
  return pieces.join(" ");
}

// lacking returns the words that are neither in a row nor among its other names.
function lacking(words, row, names) {
  if (words.length === 0) {
    return words;
  }
  const text = fold(`${names} ${textOf(row)}`);
  const values = [...row.querySelectorAll(".value")].flatMap((value) => wordsOf(value.textContent)).flatMap(amounts);
  return words.filter((word) => !text.includes(fold(word)) && !amounts(word).some((amount) => values.includes(amount)));
}

// filter shows the parameters that have every word. Of a structured one it shows the parts that do.
function filter() {
  const words = wordsOf(byId("search").value);
  const parameters = byId("parameters").tBodies;
  let shown = 0;
  for (const parameter of parameters) {
    const [head, ...parts] = parameter.rows;
    const rest = lacking(words, head, parameter.dataset.names);
    for (const part of parts) {
      part.hidden = lacking(rest, part, parameter.dataset.key + part.dataset.key).length > 0;
    }
    const matches = rest.length === 0 || parts.some((part) => !part.hidden);
    parameter.hidden = !matches || (byId("changed").checked && !parameter.classList.contains("changed"));
    shown += parameter.hidden ? 0 : 1;
  }
  const count = `${shown} of ${parameters.length}`;
  if (byId("shown").textContent !== count) { // or a screen reader would repeat it
    byId("shown").textContent = count;
  }
}
