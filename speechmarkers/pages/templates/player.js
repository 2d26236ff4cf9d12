"use strict";
const player = document.getElementById("player");
const audio = player && player.querySelector("audio");
const pieces = [...document.querySelectorAll("#lines [data-t]")];
const words = pieces.filter((piece) => piece.tagName === "SPAN");
const drawing = document.querySelector("#timeline > svg");
const times = (piece) => piece.dataset.t.split(" ").map(Number);
const playable = () => document.body.classList.contains("playable");
let until = Infinity, timer, lit;

function play(start, end) {
  if (!playable()) return;
  until = end;
  audio.currentTime = start;
  // A second click may interrupt the first one's start.
  audio.play().catch(() => {});
  follow();
}

// The browser's own timeupdate comes four times a second, which is longer than many a word.
function follow() {
  clearTimeout(timer);
  const now = audio.currentTime;
  if (now >= until) audio.pause();
  if (audio.paused) until = Infinity;
  else timer = setTimeout(follow, Math.max(4, Math.min(40, (1000 * (until - now)) / audio.playbackRate)));
  show(now);
}

function show(now) {
  let low = 0, high = words.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times(words[middle])[0] <= now + 0.001) low = middle + 1;
    else high = middle;
  }
  lit?.classList.remove("playing");
  lit = !audio.paused && low && now < times(words[low - 1])[1] ? words[low - 1] : null;
  lit?.classList.add("playing");
  if (!drawing) return;
  const rows = now / drawing.dataset.rowSeconds, line = document.getElementById("now");
  const x = (rows % 1) * drawing.viewBox.baseVal.width, y = Math.floor(rows) * drawing.dataset.rowHeight;
  line.setAttribute("transform", `translate(${x} ${y})`);
  line.setAttribute("visibility", "visible");
}

function tell(message, canPlay) {
  player.querySelector("[role=status]").textContent = message;
  player.querySelector("label").hidden = !message;
  audio.hidden = !canPlay;
  document.body.classList.toggle("playable", canPlay);
}

function loaded() {
  const differs = Math.abs(audio.duration - player.dataset.seconds) > 1 && isFinite(audio.duration);
  tell(differs ? "This audio's length is not that of the analysed recording, so its words may not match." : "", true);
  for (const piece of pieces) {
    piece.setAttribute("role", "button");
    piece.tabIndex = piece === pieces[0] ? 0 : -1;
  }
  pieces[0]?.setAttribute("aria-describedby", "how");
}

function failed() {
  tell("The audio has been moved, or this browser can't play it. “speechmarkers report --embed-audio” puts a copy in the page.", false);
}

// The transcript is one stop of the Tab key, and the arrows move inside it.
function focus(piece) {
  if (!piece) return;
  document.querySelector("#lines [tabindex='0']").tabIndex = -1;
  piece.tabIndex = 0;
  piece.focus();
}

function choose(event) {
  const piece = event.target.closest("[data-t]");
  if (!piece || !playable()) return;
  const [start, end] = times(piece);
  focus(piece);
  play(start, event.shiftKey ? Infinity : end);
}

function key(event) {
  const at = pieces.indexOf(event.target), startsLine = (piece) => piece.tagName === "TIME";
  const moves = {
    ArrowRight: () => pieces[at + 1],
    ArrowLeft: () => pieces[at - 1],
    ArrowDown: () => pieces.slice(at + 1).find(startsLine),
    ArrowUp: () => pieces.slice(0, at).findLast(startsLine),
    Home: () => pieces[0],
    End: () => pieces.at(-1),
  };
  if (at < 0 || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Enter" || event.key === " ") choose(event);
  else if (Object.hasOwn(moves, event.key)) focus(moves[event.key]());
  else return;
  event.preventDefault();
}

function playFromDrawing(event) {
  const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(drawing.getScreenCTM().inverse());
  const rows = Math.floor(point.y / drawing.dataset.rowHeight) + point.x / drawing.viewBox.baseVal.width;
  play(rows * drawing.dataset.rowSeconds, Infinity);
}

if (audio) {
  const last = audio.querySelector("source:last-of-type"), lines = document.getElementById("lines");
  audio.addEventListener("loadedmetadata", loaded);
  audio.addEventListener("error", failed);
  last?.addEventListener("error", failed);
  for (const name of ["play", "pause", "seeked"]) audio.addEventListener(name, follow);
  player.querySelector("input").addEventListener("change", ({ target }) => {
    if (target.files.length) audio.src = URL.createObjectURL(target.files[0]);
  });
  lines?.addEventListener("click", choose);
  lines?.addEventListener("keydown", key);
  drawing?.addEventListener("click", playFromDrawing);
  document.addEventListener("keydown", (event) => event.key === "Escape" && audio.pause());
  // What the audio did while the page was still being read went unheard, so it starts again.
  if (last) audio.load();
}
