const editor = acquireVsCodeApi();
const graph = document.getElementById("graph");
const stale = document.getElementById("stale");
let shown;

// While a workflow is broken, its last good picture stays.
window.addEventListener("message", ({ data: { uri, svg } }) => {
  if (svg || uri !== shown) graph.innerHTML = svg ?? "";
  stale.hidden = Boolean(svg);
  shown = uri;
});

graph.addEventListener("click", ({ target }) => {
  const node = target.closest("[data-node]");
  if (node) editor.postMessage({ clicked: node.dataset.node });
});

editor.postMessage({});
