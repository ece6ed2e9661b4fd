// Connecting the controls, and showing the first run.

function connectHeader() {
  byId("set").append(...sets.map(({ name }, index) => html("option", { value: index }, name)));
  byId("set").onchange = (event) => chooseSet(Number(event.target.value));
  // Only a page of one set has runs.
  const { runs } = sets[0];
  if (runs.length > 1) {
    for (const [index, { name }] of runs.entries()) {
      const button = html("button", { type: "button", value: index }, name);
      button.onclick = () => chooseRun(index);
      byId("runs").append(button);
    }
  }
  byId("undo").onclick = undo;
  byId("reset").onclick = reset;
  byId("download").onclick = download;
}

function connectFields() {
  for (const field of fields) {
    field.oninput = () => readField(field);
    field.onkeydown = leaveOnEnter;
    field.onblur = endGesture;
  }
  byId("settings").onsubmit = (event) => event.preventDefault();
  byId("typed").oninput = readTypedPoints;
  byId("typed").onblur = endGesture;
}

function connectPicture() {
  for (const button of byId("tools").children) {
    button.onclick = () => chooseTool(button.value);
  }
  byId("plot").onpointerdown = startPress;
  byId("plot").onpointermove = movePress;
  byId("plot").onpointerup = endPress;
  byId("plot").onpointercancel = endPress;
  byId("plot").addEventListener("touchstart", keepFromScrolling, { passive: false });
}

function connectPlayer() {
  for (const count of SPEEDS) {
    byId("speed").append(html("option", { value: count }, say("a_second", { count })));
  }
  byId("play").onclick = togglePlay;
  byId("first").onclick = () => seek(0);
  byId("previous").onclick = () => seek(step - 1);
  byId("next").onclick = () => seek(step + 1);
  byId("last").onclick = () => seek(run.lastStep);
  byId("slider").oninput = (event) => seek(Number(event.target.value));
  byId("measure").onchange = layOut;
  onPress(byId("table"), seekOnTable);
  onPress(byId("chart"), (event) => seek(curve.stepAt(event)));
  byId("chart").onpointermove = (event) => {
    if (event.buttons && event.pointerType !== "touch") {
      seek(curve.stepAt(event));
    }
  };
}

// A finger may be starting to scroll, so it counts only once it is lifted.
function onPress(node, handle) {
  node.onpointerdown = (event) => {
    if (event.pointerType !== "touch") {
      handle(event);
    }
  };
  node.onpointerup = (event) => {
    if (event.pointerType === "touch") {
      handle(event);
    }
  };
}

// What a key does, or undefined if it is left to the browser.
function actionOfKey(event) {
  if (event.altKey || event.target.matches("input[type=text], textarea")) {
    return undefined;
  }
  if (event.ctrlKey || event.metaKey) {
    return event.key === "z" && !event.shiftKey ? undo : undefined;
  }
  if (event.key === " ") {
    return event.target.matches("button, summary") ? undefined : togglePlay;
  }
  const stride = event.shiftKey ? 10 : 1;
  const steps = { ArrowLeft: step - stride, ArrowRight: step + stride, Home: 0, End: run.lastStep };
  return event.key in steps ? () => seek(steps[event.key]) : undefined;
}

function connectWindow() {
  addEventListener("keydown", (event) => {
    const action = actionOfKey(event);
    if (action) {
      event.preventDefault();
      action();
    }
  });
  // A clicked button gives up the focus, so that Space goes on meaning play and pause.
  addEventListener("click", (event) => {
    const isByPointer = event.detail > 0;
    if (isByPointer) {
      event.target.closest("button, summary")?.blur();
    }
  });
  const resizes = new ResizeObserver(layOut);
  resizes.observe(byId("frame"));
  resizes.observe(byId("chart"));
}

connectHeader();
connectFields();
connectPicture();
connectPlayer();
connectWindow();
state = stateOfSet(0, 0);
present(runOf(state), 0);
chooseSpeed();
