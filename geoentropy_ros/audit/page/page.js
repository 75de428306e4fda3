// Draws the shapes in 3-D. All drawings of one phase turn together.
"use strict";

const INK = "#1c2229", GREY = "#b4b9c0", BLUE = "#1f6fb2", ORANGE = "#d9581b";
const OPERATOR_COLOURS = [BLUE, ORANGE, "#1a9080", "#8a4fbf", "#b58900", "#c9407f", "#6b9420"];
const KEY_TURNS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const triples = (flat) => Array.from({ length: flat.length / 3 }, (_, i) => flat.slice(3 * i, 3 * i + 3));

// From a point to its place on the screen, with z up.
function projection({ yaw, pitch }) {
  const [cy, sy, cp, sp] = [Math.cos(yaw), Math.sin(yaw), Math.cos(pitch), Math.sin(pitch)];
  return ([x, y, z]) => [x * cy - y * sy, -(x * sy + y * cy) * sp - z * cp];
}

// The first view is across the way that the transits mostly travel.
function sideView(lines) {
  const sum = (axis) => lines.reduce((total, line) => total + line.points[axis], 0);
  return { yaw: Math.PI - Math.atan2(sum(1), sum(0)) - 0.45, pitch: 0.4 };
}

function influenceColour(influence, extreme) {
  const share = Math.min(1, Math.abs(influence) / extreme);
  const [from, to] = [[170, 176, 184], influence > 0 ? [217, 88, 27] : [31, 111, 178]];
  return `rgb(${from.map((value, i) => Math.round(value + share * (to[i] - value)))})`;
}

class Drawing {
  constructor(canvas, phase) {
    Object.assign(this, { canvas, phase, pointed: null });
    const { mode, episode } = canvas.dataset;
    if (mode) {
      this.lines = phase.modes[mode].map((points, i) => (
        { path: triples(points), colour: [BLUE, ORANGE, INK][i], width: 2 }));
    } else if (episode) {
      const own = phase.lines.find((line) => line.id === JSON.parse(episode));
      this.lines = phase.lines.map(({ path }) => ({ path, colour: GREY, width: 0.6 }));
      this.lines.push({ path: own.path, colour: ORANGE, width: 2.5 });
    } else {
      this.lines = phase.lines;
    }
    this.listen();
  }

  listen() {
    const { canvas, phase } = this;
    let last = null;
    canvas.onpointerdown = (event) => { last = event; canvas.setPointerCapture(event.pointerId); };
    canvas.onpointerup = canvas.onpointercancel = () => { last = null; };
    canvas.onpointerleave = () => this.point(null);
    canvas.onpointermove = (event) => {
      if (!last) return this.point(this.lineNear(event.offsetX, event.offsetY));
      phase.turn((event.clientX - last.clientX) / 100, (event.clientY - last.clientY) / 100);
      last = event;
    };
    canvas.onkeydown = (event) => {
      if (!KEY_TURNS[event.key]) return;
      event.preventDefault();
      phase.turn(...KEY_TURNS[event.key].map((sign) => 0.15 * sign));
    };
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  point(line) {
    if (line === this.pointed) return;
    this.pointed = line;
    this.draw();
  }

  lineNear(x, y) {
    let [nearest, least] = [null, 14];
    for (const line of this.lines.filter((each) => "id" in each)) {
      for (const [px, py] of line.path.map(this.place)) {
        const distance = Math.hypot(px - x, py - y);
        if (distance < least) [nearest, least] = [line, distance];
      }
    }
    return nearest;
  }

  // Centres the lines as they are seen now, and scales them to fill the canvas.
  fit(width, height) {
    const project = projection(this.phase.view);
    const seen = this.lines.flatMap((line) => line.path.map(project));
    const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
      const values = seen.map((point) => point[axis]);
      return [Math.min(...values), Math.max(...values)];
    });
    const scale = 0.84 * Math.min(width / Math.max(right - left, 700), height / Math.max(bottom - top, 500));
    this.place = (point) => {
      const [x, y] = project(point);
      return [width / 2 + scale * (x - (left + right) / 2), height / 2 + scale * (y - (top + bottom) / 2)];
    };
  }

  draw() {
    const { canvas, pointed } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { lineJoin: "round", font: "12px sans-serif", fillStyle: INK });
    const stroke = (points, strokeStyle, lineWidth) => {
      Object.assign(pen, { strokeStyle, lineWidth }).beginPath();
      points.forEach((point) => pen.lineTo(...point));
      pen.stroke();
    };
    this.fit(width, height);
    for (const line of this.lines) stroke(line.path.map(this.place), line.colour, line.width);
    pen.beginPath();
    pen.arc(...this.place([0, 0, 0]), 3.5, 0, 2 * Math.PI);
    pen.fill();
    if (pointed) {
      stroke(pointed.path.map(this.place), INK, 2.5);
      const by = pointed.operator ? `, by ${pointed.operator}` : "";
      pen.fillText(`Episode ${pointed.id}${by}: influence ${pointed.influence}`, 12, 20, width - 24);
    }
    if (!canvas.matches(".bundle")) return;
    Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
    const corner = (point) => {
      const [x, y] = projection(this.phase.view)(point);
      return [42 + x, height - 42 + y];
    };
    [..."xyz"].forEach((name, axis) => {
      const tip = (length) => corner([0, 1, 2].map((i) => (i === axis ? length : 0)));
      stroke([tip(0), tip(24)], INK, 1);
      pen.fillText(name, ...tip(33));
    });
  }
}

class Phase {
  constructor({ lines, modes }, canvases) {
    const width = lines.length > 60 ? 0.9 : 1.5;
    this.lines = lines.map((line) => ({ ...line, path: triples(line.points), width }));
    this.modes = modes;
    this.view = sideView(lines);
    this.legend = canvases[0].nextElementSibling;
    this.drawings = canvases.map((canvas) => new Drawing(canvas, this));
  }

  turn(yaw, pitch) {
    this.view.yaw += yaw;
    this.view.pitch = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, this.view.pitch + pitch));
    this.drawings.forEach((drawing) => drawing.draw());
  }

  // By operator if their names are given, and otherwise by influence.
  colour(operators) {
    const sizes = this.lines.map((line) => Math.abs(line.influence)).sort((a, b) => a - b);
    const extreme = sizes[Math.floor(0.9 * sizes.length)] || 1;
    for (const line of this.lines) {
      line.colour = operators
        ? OPERATOR_COLOURS[operators.indexOf(line.operator)] ?? GREY
        : influenceColour(line.influence, extreme);
    }
    const entries = operators
      ? operators.slice(0, OPERATOR_COLOURS.length + 1).map((name, i) => (
        i in OPERATOR_COLOURS ? [name || "(not recorded)", OPERATOR_COLOURS[i]] : ["others", GREY]))
      : [["like the others", BLUE], ["adds variety", ORANGE]];
    this.legend.replaceChildren(...entries.map(([name, colour]) => {
      const [entry, swatch] = [document.createElement("span"), document.createElement("i")];
      swatch.style.color = colour;
      entry.append(swatch, name);
      return entry;
    }));
  }
}

for (const article of document.querySelectorAll("article")) {
  const bundles = JSON.parse(article.querySelector("script").textContent);
  const phases = bundles.flatMap((bundle, index) => {
    const canvases = [...article.querySelectorAll(`canvas[data-phase="${index}"]`)];
    return canvases.length ? [new Phase(bundle, canvases)] : [];
  });
  const operators = [...new Set(bundles.flatMap(({ lines }) => lines.map((line) => line.operator)))].sort();
  const choice = article.querySelector("select");
  const colour = () => phases.forEach((phase) => {
    phase.colour(choice?.value === "operator" ? operators : null);
    phase.turn(0, 0);
  });
  choice?.addEventListener("change", colour);
  colour();
}
