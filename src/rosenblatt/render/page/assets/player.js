// The controls, which keep the picture, the arithmetic, the table and the curve on one step.
const SPEEDS = [0.5, 1, 2, 5, 20, 100, 500]; // updates a second
const FASTEST_GLIDE = 2;
const isCalm = matchMedia("(prefers-reduced-motion: reduce)").matches;
const allRuns = runs.map((data) => new Run(data));
let run, plot, curve, step = 0, playing = null;

function go(wanted, glide = false) {
  step = clamp(wanted, 0, run.last);
  byId("slider").value = step;
  plot.show(step, glide && !isCalm);
  curve.show(step);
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
  showTable(run, clamp(step, 0, run.last)); // first, since its height decides the others'
  plot = new Plot(run);
  curve = new Curve(run, byId("measure").value);
  go(step);
}

function choose(index) {
  pause();
  run = allRuns[index];
  [...byId("runs").children].forEach((button, k) => (button.ariaPressed = String(k === index)));
  const settings = [`η = ${number(run.eta)}`, words[run.order], run.exact ? words.exact : words.floats];
  byId("settings").textContent = [...(runs.length > 1 ? [] : [run.name]), ...settings].join(" · ");
  byId("slider").max = run.last;
  byId("to-rounding").hidden = !run.rounding || run.rounding.step > run.last + 1;
  byId("to-rounding").textContent = run.rounding ? say("to_rounding", { step: whole(run.rounding.step) }) : "";
  showLegend(run);
  layOut();
}

if (runs.length > 1) {
  byId("runs").append(...runs.map(({ name }, index) =>
    Object.assign(html("button", { type: "button" }, name), { onclick: () => choose(index) })));
}
byId("speed").append(...SPEEDS.map((count) => html("option", { value: count }, say("a_second", { count }))));
byId("speed").value = SPEEDS.find((speed) => speed >= 1 && allRuns[0].last / speed <= 90) ?? SPEEDS.at(-1);

byId("play").onclick = togglePlay;
byId("first").onclick = () => seek(0);
byId("previous").onclick = () => seek(step - 1);
byId("next").onclick = () => seek(step + 1);
byId("last").onclick = () => seek(run.last);
byId("to-rounding").onclick = () => seek(run.rounding.step);
byId("slider").oninput = (event) => seek(Number(event.target.value));
byId("measure").onchange = layOut;
byId("table").onpointerdown = (event) => {
  const row = event.target.closest("[data-step]");
  if (row) seek(Number(row.dataset.step));
};
byId("chart").onpointerdown = byId("chart").onpointermove = (event) => {
  if (event.buttons) seek(curve.stepAt(event.clientX - byId("chart").getBoundingClientRect().left));
};
onresize = layOut;
onkeydown = (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const stride = event.shiftKey ? 10 : 1;
  const wanted = { ArrowLeft: step - stride, ArrowRight: step + stride, Home: 0, End: run.last }[event.key];
  if (wanted !== undefined) seek(wanted);
  else if (event.key === " " && !event.target.matches("button, select")) togglePlay();
  else return;
  event.preventDefault();
};
// A clicked button gives up the focus, so that Space goes on meaning play and pause.
onclick = (event) => event.detail && event.target.closest("button")?.blur();

choose(0);
