const box = document.getElementById("search");
const queries = [...document.querySelectorAll("details")].map((node) => [node, node.textContent.toLowerCase()]);

box.addEventListener("input", () => {
  const words = box.value.toLowerCase().split(/\s+/);
  for (const [node, text] of queries) node.hidden = !words.every((word) => text.includes(word));
  document.getElementById("shown").textContent = queries.filter(([node]) => !node.hidden).length;
});
