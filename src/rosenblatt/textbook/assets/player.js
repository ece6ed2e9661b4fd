// The controls, which keep the picture, the arithmetic, the table and the curve on one step.
const SPEEDS = [0.5, 1, 2, 5, 20, 100, 500]; // updates a second
const FASTEST_GLIDE = 2;
const isCalm = matchMedia("(prefers-reduced-motion: reduce)").matches;
let chosenSet, run, plot, curve, step = 0, playing = null;

function go(wanted, glide = false) {
  step = clamp(wanted, 0, run.last);
  byId("slider").value = step;
  plot.show(step, glide && !isCalm);
  curve.show(step);
  showHint();
  showArithmetic(run, step);
  showTable(run, step);
}

function seek(wanted) {
  pause();
  go(wanted, Math.abs(wanted - step) === 1);
}

function pause() {
  cancelAnimationFrame(playing);
  playing = null;
  byId("play").textContent = words.play;
  byId("position").ariaLive = "polite";
}

function play() {
  if (step === run.last) go(0);
  byId("play").textContent = words.pause;
  byId("position").ariaLive = "off";
  let due = 0.7, then = performance.now();
  playing = requestAnimationFrame(function frame() {
    const speed = Number(byId("speed").value), now = performance.now();
    due += (Math.min(now - then, 250) / 1000) * speed; // a hidden tab resumes where it was
    then = now;
    if (due >= 1) go(step + Math.floor(due), speed <= FASTEST_GLIDE);
    due %= 1;
    if (step < run.last) playing = requestAnimationFrame(frame);
    else pause();
  });
}
const togglePlay = () => (playing === null ? play() : pause());

function layOut() {
  step = clamp(step, 0, run.last);
  showTable(run, step); // first, since its height decides the others'
  cancelAnimationFrame(plot?.gliding);
  plot = columns.length > 2 ? new ScorePlot(run) : new Plot(run);
  curve = new Curve(run, byId("measure").value);
  go(step);
}

// A run that Python recorded, or one that the page has just made.
function present(fresh, wantedStep) {
  pause();
  [run, step, settings] = [fresh, wantedStep, fresh.settings];
  for (const button of byId("runs").children) button.ariaPressed = String(button.value === String(run.index));
  showsFractions = run.exact && run.hasFractions;
  byId("kind").textContent = run.exact ? words.exact : words.floats;
  byId("slider").max = run.last;
  byId("to-rounding").hidden = !run.rounding || run.rounding.step > run.last + 1;
  byId("to-rounding").textContent = run.rounding ? say("to_rounding", { step: whole(run.rounding.step) }) : "";
  byId("to-floats").hidden = !run.exact || columns.length > 2;
  for (const control of [...fields, ...byId("tools").children, byId("typed")]) control.disabled = !canEdit();
  byId("undo").disabled = !past.length;
  chooseTool(tool);
  showFields();
  showVerdict(run);
  showLegend(run);
  layOut();
}

// A set as it was written, with one of its recorded runs; or if it has none, with these settings.
function restore(index, wantedStep, unrecorded = usual) {
  const { runs, ...points } = chosenSet;
  past.length = 0;
  ({ columns, classes, rowNumbers, X, y, view, proof } = structuredClone(points));
  present(new Run(runs.length ? { ...runs[index], index } : train(X, y, unrecorded)), wantedStep);
}

// Changed points stay, and get the run's settings.
function chooseRun(index) {
  if (!past.length) return restore(index, step);
  settings = chosenSet.runs[index].settings;
  pointsChanged();
}

function chooseSet(index) {
  chosenSet = sets[index];
  const names = chosenSet.runs.length > 1 ? chosenSet.runs.map(({ name }) => name) : [];
  byId("runs").replaceChildren(...names.map((name, value) => html("button", { type: "button", value }, name)));
  const { algorithm, eta, kernel } = settings ?? usual;
  restore(0, 0, { ...usual, algorithm, eta, kernel });
  byId("speed").value = SPEEDS.find((speed) => speed >= 1 && run.last / speed <= 90) ?? SPEEDS.at(-1);
}

// A finger may be starting to scroll, so it counts only once it is lifted.
function onPress(node, act) {
  node.onpointerdown = (event) => event.pointerType !== "touch" && act(event);
  node.onpointerup = (event) => event.pointerType === "touch" && act(event);
}
const seekOnCurve = (event) => seek(curve.stepAt(event.clientX - byId("chart").getBoundingClientRect().left));

byId("speed").append(...SPEEDS.map((count) => html("option", { value: count }, say("a_second", { count }))));
byId("set").append(...sets.map(({ name }, value) => html("option", { value }, name)));
byId("set").onchange = (event) => chooseSet(event.target.value);
byId("runs").onclick = (event) => event.target.value && chooseRun(Number(event.target.value));
byId("reset").onclick = () => restore(0, 0);
byId("play").onclick = togglePlay;
byId("first").onclick = () => seek(0);
byId("previous").onclick = () => seek(step - 1);
byId("next").onclick = () => seek(step + 1);
byId("last").onclick = () => seek(run.last);
byId("to-rounding").onclick = () => seek(run.rounding.step);
byId("slider").oninput = (event) => seek(Number(event.target.value));
byId("measure").onchange = layOut;
onPress(byId("table"), ({ target }) => target.closest("[data-step]") && seek(Number(target.closest("[data-step]").dataset.step)));
onPress(byId("chart"), seekOnCurve);
byId("chart").onpointermove = (event) => event.buttons && event.pointerType !== "touch" && seekOnCurve(event);
onkeydown = (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.target.matches("input[type=text], textarea")) return;
  const stride = event.shiftKey ? 10 : 1;
  const wanted = { ArrowLeft: step - stride, ArrowRight: step + stride, Home: 0, End: run.last }[event.key];
  if (wanted !== undefined) seek(wanted);
  else if (event.key === " " && !event.target.matches("button, summary")) togglePlay();
  else return;
  event.preventDefault();
};
// A clicked button gives up the focus, so that Space goes on meaning play and pause.
onclick = (event) => event.detail && event.target.closest("button, summary")?.blur();

chooseSet(0);
const resizes = new ResizeObserver(layOut);
for (const id of ["frame", "chart"]) resizes.observe(byId(id));
