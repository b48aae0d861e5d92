"use strict";
const visits = [...document.querySelectorAll(".visit")];
const search = document.getElementById("search");

function filter() {
  const words = search.value.toLowerCase();
  for (const visit of visits) {
    visit.hidden = words !== "" && !visit.textContent.toLowerCase().includes(words);
  }
}

function reveal(visit) {
  if (!visit) return;
  search.value = "";
  filter();
  visit.open = true;
  visit.scrollIntoView();
}

search.addEventListener("input", filter);
document.getElementById("actual")?.addEventListener("change", () => {
  document.querySelector(".node[data-taken]")?.scrollIntoView({ block: "nearest", inline: "center" });
});
document.addEventListener("click", ({ target }) => {
  const link = target.closest('a[href^="#v"]');
  const node = target.closest(".node");
  if (link) {
    reveal(document.querySelector(link.hash));
  } else if (node) {
    const name = node.closest("figure").dataset.scope + node.dataset.node;
    reveal(visits.findLast((visit) => visit.dataset.node === name));
  }
});
reveal(visits.find((visit) => `#${visit.id}` === location.hash));
