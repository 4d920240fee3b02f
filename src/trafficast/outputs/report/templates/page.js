// Charts arrive drawn. This script only swaps panels and shows the values under the pointer.
"use strict";

async function unpack(script) {
  const bytes = Uint8Array.from(atob(script.textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

for (const browser of document.querySelectorAll(".browser")) {
  const entries = [...browser.querySelectorAll(".entries button")];
  const packs = browser.querySelectorAll("script");
  const perPack = Number(browser.dataset.perPack);
  const [heading, panel] = browser.querySelector(".panel").children;
  const search = browser.querySelector("input");
  const matches = () => entries.filter((entry) => !entry.hidden);
  let current = entries[0];

  async function pick(entry) {
    current.removeAttribute("aria-current");
    (current = entry).setAttribute("aria-current", "true");
    const at = entries.indexOf(entry);
    const panels = await unpack(packs[Math.floor(at / perPack)]);
    if (entry !== current) return;
    heading.textContent = entry.querySelector("b").textContent;
    panel.innerHTML = panels[at % perPack];
  }

  for (const entry of entries) entry.addEventListener("click", () => pick(entry));
  search.addEventListener("input", () => {
    const wanted = search.value.trim().toLowerCase();
    for (const entry of entries) entry.hidden = !entry.firstChild.textContent.toLowerCase().includes(wanted);
    browser.querySelector(".picker .aside").hidden = matches().length > 0;
  });
  browser.querySelector(".picker").addEventListener("keydown", (event) => {
    const shown = matches();
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const next = move ? shown[shown.indexOf(current) + move] : event.key === "Enter" && event.target === search && shown[0];
    if (!next) return;
    event.preventDefault();
    next.focus();
    pick(next);
  });
}

const tip = document.getElementById("tip");
const cursor = Object.assign(document.createElement("div"), { className: "cursor" });
const valueAt = (list, at) => list.split(",")[at];
const readable = (value) => Number(value).toLocaleString("en", { maximumFractionDigits: 9 });
const cellAt = (share, count) => Math.max(0, Math.min(count - 1, Math.floor(share * count)));

// Each gives the tip's lines as [text, colour], from the pointer's share of the width and height.
function cellLines({ labels, rows, cells, kinds }, x, y) {
  const [row, column] = [cellAt(y, rows.length), cellAt(x, labels.length)];
  const value = valueAt(cells, row * labels.length + column);
  return [[`${rows[row]} · ${labels[column]}`], [value ? (kinds[value] ?? readable(value)) : "–"]];
}

function pointLines({ labels, shares, series }, x) {
  const even = shares.length < labels.length; // then only the first and last are given
  const shareOf = (at) => (even ? shares[0] + ((shares[1] - shares[0]) * at) / (labels.length - 1) : shares[at]);
  const at = labels.reduce((best, _, other) => (Math.abs(shareOf(other) - x) < Math.abs(shareOf(best) - x) ? other : best), 0);
  cursor.style.left = `${100 * shareOf(at)}%`;
  const lines = series.flatMap(([name, colour, ...lists]) => {
    const [value, low, high] = lists.map((list) => valueAt(list, at));
    const range = low ? ` (${readable(low)} – ${readable(high)})` : "";
    return value ? [[`${name}: ${readable(value)}${range}`, colour]] : [];
  });
  return [[labels[at]], ...lines];
}

function hover(event) {
  const plot = event.target.closest?.("[data-hover] .plot");
  tip.hidden = !plot;
  if (!plot) return cursor.remove();
  const chart = (plot.chart ??= JSON.parse(plot.parentElement.dataset.hover));
  const box = plot.getBoundingClientRect();
  const place = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  chart.series ? plot.append(cursor) : cursor.remove();
  tip.replaceChildren();
  for (const [text, colour] of (chart.series ? pointLines : cellLines)(chart, ...place)) {
    const line = tip.appendChild(document.createElement("div"));
    if (colour) line.appendChild(document.createElement("i")).style.background = colour;
    line.append(text);
  }
  const fits = event.clientX + 14 + tip.offsetWidth < box.right;
  tip.style.left = `${Math.max(4, event.clientX + (fits ? 14 : -14 - tip.offsetWidth))}px`;
  tip.style.top = `${Math.max(4, event.clientY - tip.offsetHeight - 12)}px`;
}

addEventListener("pointermove", hover);
addEventListener("pointerdown", hover);
addEventListener("scroll", hover);
