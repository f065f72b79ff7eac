// The map, what the reader has chosen, and the address that keeps both.

import {
  allAreas,
  areaAt,
  boxOf,
  content,
  groupsByCode,
  groupsOf,
  levels,
  middleXs,
  middleYs,
  ringsOf,
  texts,
  typicalWidth,
  widths,
} from "./areas.js";
import { canFade, paint, pointRadius } from "./drawing.js";
import { cardParts, legendRows, levelButtons, make, namesOf, titleOf } from "./panel.js";
import { startSearch } from "./search.js";

const WORLD = 256; // pixels across it at zoom 0
const OVERHANG = 0.15; // of the view, painted on each side for the start of a drag
const CHOSEN_WIDTH = 90; // pixels, for an area that was searched for
const DOUBLE_CLICK = 350; // milliseconds for which the map stays put after a click
const CREDIT = '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors';

const byId = (id) => document.getElementById(id);
const state = { depth: 0, only: undefined, area: undefined, isOpen: false, fades: true };
let isPlaced = false; // whether the map has a view yet
let isAtHome = false;
const zoomFor = (scale) => Math.log2(scale / (WORLD * content.cell));
const map = L.map("map", {
  attributionControl: false,
  zoomSnap: 0,
  wheelPxPerZoomLevel: 40,
  maxZoom: zoomFor(3),
  trackResize: false,
});
const scaleNow = () => WORLD * 2 ** map.getZoom() * content.cell;

function toLatLng(x, y) {
  const [west, north] = content.origin;
  const world = L.point(west + x * content.cell, north + y * content.cell);
  return map.unproject(world.multiplyBy(WORLD), 0);
}

function toCells(latLng) {
  return map.project(latLng, 0).divideBy(WORLD).subtract(content.origin).divideBy(content.cell);
}

function toBounds([west, north, east, south]) {
  return L.latLngBounds(toLatLng(west, north), toLatLng(east, south));
}

function fit(box, maxZoom) {
  takeUpSize();
  map.fitBounds(toBounds(box), { padding: [16, 16], maxZoom, animate: false });
}

/** Let the map fill its part of the page, with nothing on it moving. */
function takeUpSize() {
  if (isPlaced) map.invalidateSize({ animate: false, pan: false });
}

function goHome() {
  fit(content.firstView);
  isAtHome = true;
  writeAddress();
}

/** Follow a change of size, as when the card opens, and keep what was chosen in view. */
function followSize() {
  if (map.getSize().equals([byId("map").clientWidth, byId("map").clientHeight])) return;
  if (isAtHome && state.area === undefined) return goHome();
  const wasAtHome = isAtHome;
  const chosen = state.area !== undefined && toLatLng(middleXs[state.area], middleYs[state.area]);
  const wasInView = chosen && map.getBounds().contains(chosen);
  takeUpSize();
  isAtHome = wasAtHome;
  if (wasAtHome) setTimeout(() => isAtHome && goHome(), DOUBLE_CLICK);
  else if (wasInView) map.panInside(chosen, { padding: [40, 40], animate: false });
}

// Leaflet moves and scales any element that is given as an SVG overlay.
const canvas = make("canvas");
const overlay = L.svgOverlay(canvas, toBounds(content.firstView));
const highlight = L.layerGroup();
map.createPane("highlight").style.zIndex = 450;
let pendingPaint;

function repaint() {
  cancelAnimationFrame(pendingPaint);
  pendingPaint = requestAnimationFrame(() => {
    const [size, scale] = [map.getSize(), scaleNow()];
    const overhang = size.multiplyBy(OVERHANG).round();
    const corner = map.getPixelBounds().min.subtract(overhang);
    const painted = size.add(overhang).add(overhang);
    const toCell = (pixel, axis) => pixel / scale - content.origin[axis] / content.cell;
    const [west, north] = [corner.x, corner.y].map(toCell);
    const [east, south] = [west + painted.x / scale, north + painted.y / scale];
    const sharpness = Math.min(devicePixelRatio, 2);
    Object.assign(canvas, { width: painted.x * sharpness, height: painted.y * sharpness });
    const pen = canvas.getContext("2d");
    pen.scale(sharpness, sharpness);
    paint(pen, { west, north, east, south, scale }, state);
    overlay.setBounds(toBounds([west, north, east, south]));
    byId("fade-label").hidden = !canFade(scale);
    document.body.dataset.painted = Number(document.body.dataset.painted ?? 0) + 1;
  });
}

function outlineChosenArea() {
  highlight.clearLayers();
  if (state.area === undefined) return;
  const rings = ringsOf(state.area).map((ring) => ring.map(([x, y]) => toLatLng(x, y)));
  for (const stroke of [
    { color: "#ffffff", weight: 6 },
    { color: "#111111", weight: 2.5 },
  ]) {
    const style = { ...stroke, fill: false, interactive: false, pane: "highlight" };
    const marks = widths[state.area]
      ? [L.polygon(rings, style)]
      : rings.map(([point]) => L.circleMarker(point, style));
    for (const mark of marks) highlight.addLayer(mark);
  }
}

function writeAddress() {
  const { lat, lng } = map.getCenter();
  const isFitted = isAtHome && state.area === undefined; // and so it will be on any screen
  const kept = {
    view: !isFitted && [map.getZoom().toFixed(2), lat.toFixed(6), lng.toFixed(6)].join("_"),
    level: state.depth && levels[state.depth].number,
    only: state.only?.code,
    area: texts.codes[state.area],
    fade: !state.fades && "off",
  };
  const query = new URLSearchParams(Object.entries(kept).filter(([, value]) => value));
  try {
    history.replaceState(null, "", `#${query}`);
  } catch {
    // A page that is embedded in another may have no address of its own.
  }
}

/** Show what the address asks for. Its words are only ever looked up. */
function readAddress() {
  const query = new URLSearchParams(location.hash.slice(1));
  const only = groupsByCode.get(query.get("only"));
  const level = levels.findIndex(({ number }) => `${number}` === query.get("level"));
  const position = query.get("area") ? texts.codes.indexOf(query.get("area")) : -1;
  const area = position < 0 ? undefined : position;
  const view = (query.get("view") ?? "").split("_").map(Number.parseFloat);
  const depth = Math.max(level, only?.depth ?? 0);
  change({ depth, only, area, isOpen: true, fades: query.get("fade") !== "off" });
  if (view.length === 3 && view.every((value) => Math.abs(value) < 720)) {
    takeUpSize();
    map.setView(view.slice(1), view[0], { animate: false });
  } else if (area === undefined) goHome();
  else zoomToArea(area);
}

/** Apply some changes to the state, and bring the page up to date. */
function change(changes) {
  const { key } = document.activeElement.dataset;
  const [card, before] = [byId("card"), { ...state }];
  const differs = (name) => state[name] !== before[name];
  Object.assign(state, changes);
  byId("levels").replaceChildren(...(levels.length > 1 ? levelButtons(state, change) : []));
  const rows = new DocumentFragment();
  for (const row of legendRows(state, change)) rows.append(row);
  byId("legend").replaceChildren(rows);
  card.replaceChildren(...cardParts(state, change));
  card.hidden = !card.children.length;
  if (differs("area") || (differs("only") && state.area === undefined)) card.scrollTop = 0;
  document.body.classList.toggle("has-card", !card.hidden);
  byId("all").hidden = !state.only;
  byId("all").replaceChildren(titleOf(state.only), make("u", {}, "Show all"));
  byId("fade").checked = state.fades;
  if (key) {
    const same = [...document.querySelectorAll("[data-key]")].find((e) => e.dataset.key === key);
    for (const each of [same, card, byId("map")]) {
      each?.focus({ preventScroll: true });
      if (each === document.activeElement) break;
    }
  }
  if (!map.hasLayer(overlay)) return;
  outlineChosenArea();
  if (differs("only") && state.only) bringIntoView(state.only);
  if (["depth", "only", "fades"].some(differs)) repaint();
  writeAddress();
}

/** Move the map to a group, unless some of it is in view already. */
function bringIntoView(group) {
  const bounds = map.getBounds();
  const [low, high] = [bounds.getNorthWest(), bounds.getSouthEast()].map(toCells);
  const own = allAreas.filter((area) => groupsOf(area)[group.depth] === group);
  const isInView = (area) => {
    const [west, north, east, south] = boxOf([area]);
    return west < high.x && east > low.x && north < high.y && south > low.y;
  };
  if (own.length && !own.some(isInView)) fit(boxOf(own), map.getZoom());
}

function areaUnder(latLng) {
  const { x, y } = toCells(latLng);
  return areaAt(x, y, (pointRadius(scaleNow()) + 5) / scaleNow());
}

function choose(area) {
  change({ area, isOpen: area !== undefined });
  if (area === undefined) return;
  const titles = groupsOf(area).map((group) => `${group.code} ${group.name}`);
  byId("spoken").textContent = [...namesOf(area), ...titles].join(", ");
}

function zoomToArea(area) {
  if (!allAreas.includes(area)) return;
  const width = Math.max(widths[area], typicalWidth);
  const zoom = width ? zoomFor(CHOSEN_WIDTH / width) : homeZoom + Math.log2(allAreas.length) / 3;
  fit(boxOf([area]), Math.max(zoom, homeZoom));
}

function showTip({ latlng, containerPoint, originalEvent }) {
  const [tip, size] = [byId("tip"), map.getSize()];
  const area = originalEvent.buttons ? undefined : areaUnder(latlng);
  tip.hidden = area === undefined;
  if (tip.hidden) return;
  const group = groupsOf(area).findLast(({ depth }) => depth <= state.depth);
  tip.replaceChildren(titleOf(group), make("small", { dir: "auto" }, namesOf(area).join(" · ")));
  const beside = (at, length, room) => `${at + length + 20 > room ? at - length - 14 : at + 14}px`;
  tip.style.left = beside(containerPoint.x, tip.offsetWidth, size.x);
  tip.style.top = beside(containerPoint.y, tip.offsetHeight, size.y);
}

function say(text) {
  Object.assign(byId("status"), { textContent: text, hidden: !text });
}

/** Offer the base map. The address never turns it on, so only the reader can cause a request. */
function offerBaseMap() {
  const credit = L.control.attribution({ prefix: false }).addAttribution(CREDIT);
  const tiles = L.tileLayer(`${content.baseMapHost}/{z}/{x}/{y}.png`, {
    maxNativeZoom: 19,
    maxZoom: 40,
    referrerPolicy: "strict-origin",
  });
  const advice = "It needs the internet, and may refuse a page that is not on a web host.";
  tiles.on("tileerror", () => byId("base").checked && say(`The street map failed. ${advice}`));
  byId("base").checked = false;
  byId("base").onchange = ({ target: { checked } }) => {
    for (const part of [tiles, credit]) checked ? part.addTo(map) : part.remove();
    document.body.classList.toggle("has-base", checked);
    say("");
  };
  L.control.scale({ imperial: false }).addTo(map);
}

fit(content.firstView);
isPlaced = true;
const homeZoom = map.getZoom();
const everything = boxOf(allAreas);
const wholeZoom = Math.min(map.getBoundsZoom(toBounds(everything)), homeZoom);
map.setMinZoom(wholeZoom - 1.5);
map.on("movestart moveend", () => {
  isAtHome = false;
});
readAddress();
map.addLayer(overlay).addLayer(highlight);
outlineChosenArea();
repaint();
map.on("moveend", repaint).on("moveend", writeAddress);
map.on("click", ({ latlng }) => choose(areaUnder(latlng)));
map.on("mousemove", showTip).on("mouseout movestart click", () => {
  byId("tip").hidden = true;
});
map.on("keydown", ({ originalEvent: { key, target } }) => {
  if (key === "Enter" && target === byId("map")) choose(areaUnder(map.getCenter()));
});
new ResizeObserver(followSize).observe(byId("map"));
addEventListener("hashchange", readAddress);
addEventListener("keydown", ({ key }) => {
  if (key === "Escape") choose(undefined);
  if (key === "Tab" || key.startsWith("Arrow")) document.body.classList.add("by-keyboard");
});
addEventListener("pointerdown", () => document.body.classList.remove("by-keyboard"));
startSearch(({ place, group, area }) => {
  if (group) change({ only: group, depth: group.depth, area: undefined, isOpen: true });
  else choose(area);
  if (matchMedia("(hover: none)").matches) byId("query").blur(); // to put the keyboard away
  if (place) fit(boxOf(place.areas), map.getMaxZoom() - 2);
  else if (!group) zoomToArea(area);
});
byId("home").onclick = goHome;
byId("whole").onclick = () => fit(everything);
byId("whole").hidden = wholeZoom > homeZoom - 0.2;
byId("all").onclick = () => change({ only: undefined });
byId("fade").onchange = ({ target }) => change({ fades: target.checked });
byId("base-label").hidden = !content.isOnGlobe;
if (content.isOnGlobe) offerBaseMap();
byId("switches").hidden = byId("home").hidden = false;
say("");
