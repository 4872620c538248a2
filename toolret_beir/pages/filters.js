const box = document.getElementById("search");
const menus = [...document.querySelectorAll(".filters select")];
const queries = [...document.querySelectorAll("details")].map((node) => [node, searchable(node)]);

function searchable(node) {
  const parts = [...node.querySelectorAll("summary, td:last-child")];
  return parts.map((part) => part.textContent.toLowerCase()).join(" ");
}

function filter() {
  const words = box.value.toLowerCase().split(/\s+/);
  const passes = (node) => menus.every(({ name, value }) => !value || JSON.parse(node.dataset[name]).includes(value));
  for (const [node, text] of queries) node.hidden = !(passes(node) && words.every((word) => text.includes(word)));
  document.getElementById("shown").textContent = queries.filter(([node]) => !node.hidden).length;
}

for (const control of [box, ...menus]) control.addEventListener("input", filter);
