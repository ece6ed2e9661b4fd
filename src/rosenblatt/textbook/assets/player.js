// Showing a run, and keeping its picture, its working, its table and its curve on one step.

// Speeds are in updates a second.
const SPEEDS = [0.5, 1, 2, 5, 20, 100, 500];
const FASTEST_GLIDE = 2;
// The speed at first is the lowest that plays the whole run in this time.
const SECONDS_TO_PLAY = 90;
// A longer gap between two frames means that the tab was hidden. It resumes where it was.
const LONGEST_FRAME_MILLISECONDS = 250;
const prefersNoMotion = matchMedia("(prefers-reduced-motion: reduce)").matches;

let run = null;
let step = 0;
let plot = null;
let curve = null;
// The animation frame that goes on playing, or null in a pause.
let playFrame = null;

// Shows the run of the current state.
function present(newRun, wantedStep) {
  pause();
  run = newRun;
  step = clamp(wantedStep, 0, run.lastStep);
  inFractions = hasTypedFractions(state);
  byId("slider").max = run.lastStep;
  for (const control of [...byId("tools").children, byId("typed")]) {
    control.disabled = !canEdit();
  }
  showHeader();
  chooseTool(tool);
  showFields();
  showVerdict(run);
  showLegend(run);
  layOut();
}

function hasTypedFractions({ points, settings }) {
  const written = [settings.eta, settings.start, settings.startIntercept, points.cells].flat(2);
  return written.some((value) => typeof value === "string" && value.includes("/"));
}

function showHeader() {
  byId("set").value = state.setIndex;
  for (const button of byId("runs").children) {
    button.setAttribute("aria-pressed", Number(button.value) === state.runIndex);
  }
  byId("undo").disabled = past.length === 0;
}

function layOut() {
  // The table comes first, since its height decides that of the curve.
  showTable(run, step);
  plot = state.points.columns.length > 2 ? new ScorePlot(run) : new PointPlot(run);
  curve = new Curve(run, byId("measure").value);
  showStep(step);
}

function showStep(wantedStep, { glides = false, tableStaysPut = false } = {}) {
  step = clamp(wantedStep, 0, run.lastStep);
  byId("slider").value = step;
  plot.show(step, glides && !prefersNoMotion);
  curve.show(step);
  showHint();
  showWorking(run, step);
  showTable(run, step, tableStaysPut);
}

function seek(wantedStep, tableStaysPut = false) {
  pause();
  showStep(wantedStep, { glides: Math.abs(wantedStep - step) === 1, tableStaysPut });
}

// The line stays under the pointer, even where the working above it changes its height.
function seekOnTable(event) {
  const line = event.target.closest("[data-step]");
  if (line === null) {
    return;
  }
  const topBefore = byId("table").getBoundingClientRect().top;
  seek(Number(line.dataset.step), true);
  scrollBy(0, byId("table").getBoundingClientRect().top - topBefore);
}

// Playing

function chooseSpeed() {
  const isFastEnough = (speed) => speed >= 1 && run.lastStep / speed <= SECONDS_TO_PLAY;
  byId("speed").value = SPEEDS.find(isFastEnough) ?? SPEEDS.at(-1);
}

function togglePlay() {
  if (playFrame === null) {
    play();
  } else {
    pause();
  }
}

function pause() {
  cancelAnimationFrame(playFrame);
  playFrame = null;
  byId("play").textContent = words.play;
  byId("position").setAttribute("aria-live", "polite");
}

function play() {
  if (step === run.lastStep) {
    showStep(0);
  }
  byId("play").textContent = words.pause;
  byId("position").setAttribute("aria-live", "off");
  // The first update comes early, so that the button is seen to work.
  playOn(0.7, performance.now());
}

// `updatesDue` is the share of an update that was still owed at the last frame.
function playOn(updatesDue, lastTime) {
  const speed = Number(byId("speed").value);
  const now = performance.now();
  const seconds = Math.min(now - lastTime, LONGEST_FRAME_MILLISECONDS) / 1000;
  const due = updatesDue + seconds * speed;
  if (due >= 1) {
    showStep(step + Math.floor(due), { glides: speed <= FASTEST_GLIDE });
  }
  if (step < run.lastStep) {
    playFrame = requestAnimationFrame(() => playOn(due % 1, now));
  } else {
    pause();
  }
}
