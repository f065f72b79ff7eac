// Painting the areas that are in view, with their labels, on a canvas.

import {
  allAreas,
  content,
  crossings,
  easts,
  firstRings,
  levels,
  middleXs,
  middleYs,
  norths,
  openness,
  places,
  ringStarts,
  souths,
  texts,
  typicalWidth,
  wests,
  widths,
  xs,
  ys,
} from "./areas.js";

// All in pixels.
const MIN_FILLED = 1.5; // the width below which an area is only a dot
const FADED_BELOW = 8; // this and the next two are widths of the typical area
const OUTLINED_FROM = 8;
const CODED_FROM = 30;
const MIN_NAMED = 6.5; // a place's share of the areas in view, times the view's width
const LABEL_GAP = 10;
const LABEL_LIFT = 12; // so that a town's name does not hide it

const MAX_DISCS = 30000; // in view; more are drawn as squares
const FADES = [0, 0.3, 0.55, 0.7]; // by `openness`
const DARK = "#566070"; // behind a pale group
const MIN_CONTRAST = 60; // of 255, in lightness
const AREAS_IN_A_PATH = 200; // a longer path takes longer for each
const ROUNDS = 16; // in which areas take turns to lie on top
const TYPEFACE = getComputedStyle(document.body).fontFamily;

const [firstWest, firstNorth, firstEast, firstSouth] = content.firstView;
const spacing =
  Math.max(firstEast - firstWest, firstSouth - firstNorth, 2 ** 10) / Math.sqrt(allAreas.length);

/** Tell whether most areas are too small to see, at so many pixels to a cell. */
export function canFade(scale) {
  return typicalWidth > 0 && typicalWidth * scale < FADED_BELOW;
}

/** Give the radius of an area that is a point. */
export function pointRadius(scale) {
  return Math.min(Math.max(0.7 * Math.sqrt(spacing * scale), 1), 7);
}

function channelsOf(colour) {
  return colour.match(/\w\w/g).map((pair) => Number.parseInt(pair, 16));
}

function lightnessOf(colour) {
  const [red, green, blue] = channelsOf(colour);
  return 0.3 * red + 0.59 * green + 0.11 * blue;
}

/** Choose the grey that differs most in lightness from the groups that are shown alone. */
function backdropFor({ depth, only }) {
  const own = levels[depth].groups.filter((group) => group.lineage.includes(only));
  const gap = (grey) =>
    own.reduce(
      (so, { colour }) => Math.min(so, Math.abs(lightnessOf(colour) - lightnessOf(grey))),
      255,
    );
  return gap(content.greys.others) < MIN_CONTRAST && gap(DARK) > gap(content.greys.others)
    ? DARK
    : content.greys.others;
}

/**
 * List the inks, and make a function that finds an area's. Ink 0 is for the areas not shown.
 * Each colour has an ink for each of `FADES`, so that open country can be paler than towns.
 */
function inking(state, scale) {
  const { depth, only } = state;
  const backdrop = channelsOf(backdropFor(state));
  const paper = only ? backdrop : [255, 255, 255];
  const nearness = (typicalWidth * scale) / FADED_BELOW;
  const strength = state.fades && canFade(scale) ? Math.min(2 - 2 * nearness, only ? 0.6 : 1) : 0;
  const inks = [backdrop];
  function add(colour) {
    for (const fade of FADES) {
      inks.push(channelsOf(colour).map((own, k) => own + strength * fade * (paper[k] - own)));
    }
  }
  add(content.greys.unclassified);
  const firsts = levels.slice(0, depth + 1).map(({ groups }) => {
    for (const group of groups) add(group.colour);
    return inks.length - groups.length * FADES.length;
  });
  function inkOf(area) {
    if (only && levels[only.depth].labels[area] !== only.position) return 0;
    let own = depth;
    while (own >= 0 && levels[own].labels[area] < 0) own--;
    const first = own < 0 ? 1 : firsts[own] + levels[own].labels[area] * FADES.length;
    return strength ? first + openness[area] : first;
  }
  return { inks, inkOf };
}

/** Add an area's outline to the path, without the vertices that fall on one spot. */
function trace(pen, area, { west, north, scale }) {
  for (let ring = firstRings[area]; ring < firstRings[area + 1]; ring++) {
    const first = ringStarts[ring];
    const firstX = (xs[first] - west) * scale;
    const firstY = (ys[first] - north) * scale;
    let lastX = firstX;
    let lastY = firstY;
    pen.moveTo(firstX, firstY);
    for (let i = first + 1; i < ringStarts[ring + 1]; i++) {
      const x = (xs[i] - west) * scale;
      const y = (ys[i] - north) * scale;
      if (Math.abs(x - lastX) + Math.abs(y - lastY) < 0.5) continue;
      pen.lineTo(x, y);
      lastX = x;
      lastY = y;
    }
    pen.lineTo(firstX, firstY); // closePath slows down as a path grows
  }
}

/** Trace some areas a few at a time, and call `paint` on each path. */
function inPaths(pen, areas, frame, paint) {
  for (let start = 0; start < areas.length; start += AREAS_IN_A_PATH) {
    pen.beginPath();
    for (const area of areas.slice(start, start + AREAS_IN_A_PATH)) trace(pen, area, frame);
    paint();
  }
}

/** Call `draw` on each area in a shuffled order, so that no colour always lies on top. */
function inTurns(areas, draw) {
  for (let round = 0; round < ROUNDS; round++) {
    for (let k = round; k < areas.length; k += ROUNDS) draw(areas[k]);
  }
}

/** Set a square of pixels for each area, which is much quicker than drawing one. */
function drawDots(pen, areas, { inks, inkOf }, { west, north, scale }, sideOf) {
  if (!areas.length) return;
  const { width, height } = pen.canvas;
  const sharpness = pen.getTransform().a;
  const picture = new ImageData(width, height);
  const pixels = new Uint32Array(picture.data.buffer);
  const codes = new Uint32Array(Uint8Array.from(inks.flatMap((ink) => [...ink, 255])).buffer);
  const ranks = new Uint8Array(width * height); // a town lies over the country round it
  inTurns(areas, (area) => {
    const ink = inkOf(area);
    const rank = ink ? 1 + FADES.length - openness[area] : 1;
    const side = Math.round(sideOf(area, ink) * sharpness);
    const left = Math.round((middleXs[area] - west) * scale * sharpness - side / 2);
    const top = Math.round((middleYs[area] - north) * scale * sharpness - side / 2);
    for (let y = Math.max(top, 0); y < Math.min(top + side, height); y++) {
      for (let x = Math.max(left, 0); x < Math.min(left + side, width); x++) {
        if (rank < ranks[y * width + x]) continue;
        ranks[y * width + x] = rank;
        pixels[y * width + x] = codes[ink];
      }
    }
  });
  const sheet = Object.assign(document.createElement("canvas"), { width, height });
  sheet.getContext("2d").putImageData(picture, 0, 0);
  pen.drawImage(sheet, 0, 0, width / sharpness, height / sharpness);
}

/** Draw a disc for each of some areas' points, with those that are not shown beneath. */
function drawDiscs(pen, areas, { inks, inkOf }, { west, north, scale }) {
  const radius = pointRadius(scale);
  function draw(area) {
    pen.fillStyle = `rgb(${inks[inkOf(area)]})`;
    for (let i = ringStarts[firstRings[area]]; i < ringStarts[firstRings[area + 1]]; i++) {
      pen.beginPath();
      pen.arc((xs[i] - west) * scale, (ys[i] - north) * scale, radius, 0, 2 * Math.PI);
      pen.fill();
      if (radius > 3) pen.stroke();
    }
  }
  pen.lineWidth = 0.7;
  areas.filter((area) => !inkOf(area)).forEach(draw);
  inTurns(areas.filter(inkOf), draw);
}

/** Make a function that writes a label at a position, unless it would crowd an earlier one. */
function labeller(pen, { west, north, east, south, scale }) {
  const taken = [];
  Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  Object.assign(pen, { fillStyle: "#1f2730", strokeStyle: "#ffffffd9", lineWidth: 3 });
  return (text, cellX, cellY, gap, room = Infinity) => {
    if (cellX < west || cellX > east || cellY < north || cellY > south) return false;
    const x = (cellX - west) * scale;
    const y = (cellY - north) * scale;
    const half = pen.measureText(text).width / 2;
    const crowds = (old) =>
      Math.abs(old.x - x) < old.half + half + gap && Math.abs(old.y - y) < 14 + gap;
    if (2 * half > room || taken.some(crowds)) return false;
    taken.push({ x, y, half });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
    return true;
  };
}

/** Name the largest places. From close by, also write each area's code of its group. */
function drawLabels(pen, filled, frame, depth, inView) {
  const write = labeller(pen, frame);
  pen.font = `600 12px ${TYPEFACE}`;
  const least = (MIN_NAMED * inView) / ((frame.east - frame.west) * frame.scale);
  for (const { name, areas, x, y } of places.length > 1 ? places : []) {
    const lift = canFade(frame.scale) ? LABEL_LIFT / frame.scale : 0;
    if (areas.length >= least) write(name, x, y - lift, LABEL_GAP);
  }
  if (typicalWidth * frame.scale < CODED_FROM) return;
  pen.font = `11px ${TYPEFACE}`;
  for (const area of filled.slice(1).flat()) {
    const across = crossings(area, middleYs[area]);
    let [room, x] = [0, 0];
    for (let k = 1; k < across.length; k += 2) {
      const width = across[k] - across[k - 1];
      if (width > room) [room, x] = [width, across[k] - width / 2];
    }
    const code = levels[depth].groups[levels[depth].labels[area]]?.code ?? "";
    const named = texts.names?.[area] ? [`${texts.names[area]} · ${code}`] : [];
    const fits = (text) => write(text, x, middleYs[area], 0, room * frame.scale - 10);
    if (code) [...named, code].some(fits);
  }
}

/** Paint a frame: a box in cells, with its `scale` in pixels to a cell. */
export function paint(pen, frame, state) {
  const { west, north, east, south, scale } = frame;
  const palette = inking(state, scale);
  const typical = typicalWidth * scale;
  const margin = 8 / scale;
  const [filled, dots, discs] = [[], [], []];
  let inView = 0;
  for (const area of allAreas) {
    if (easts[area] < west - margin || wests[area] > east + margin) continue;
    if (souths[area] < north - margin || norths[area] > south + margin) continue;
    inView++;
    const width = widths[area] * scale;
    if (width < MIN_FILLED) {
      (width ? dots : discs).push(area);
      continue;
    }
    const ink = palette.inkOf(area);
    filled[ink] ??= [];
    filled[ink].push(area);
  }
  filled.forEach((areas, ink) => {
    pen.fillStyle = `rgb(${palette.inks[ink]})`;
    inPaths(pen, areas, frame, () => pen.fill());
  });
  // Smoothed edges let the page show between areas, until the picture is laid over itself.
  const sharpness = pen.getTransform().a;
  pen.drawImage(pen.canvas, 0, 0, pen.canvas.width / sharpness, pen.canvas.height / sharpness);
  pen.strokeStyle = "#ffffff";
  if (typical >= OUTLINED_FROM) {
    const roomy = filled.flat().filter((area) => widths[area] * scale > 3);
    pen.lineWidth = Math.min(typical / 60, 0.6);
    inPaths(pen, roomy, frame, () => pen.stroke());
  }
  const townSide = state.only || typical > 0.35 ? 2 : 1;
  drawDots(pen, dots, palette, frame, (area, ink) =>
    ink && !openness[area] ? townSide : Math.max(1, Math.ceil(widths[area] * scale)),
  );
  if (discs.length < MAX_DISCS) drawDiscs(pen, discs, palette, frame);
  else drawDots(pen, discs, palette, frame, () => 1.5 * pointRadius(scale));
  drawLabels(pen, filled, frame, state.depth, inView);
}
