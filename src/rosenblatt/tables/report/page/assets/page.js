"use strict";

// The slider only picks one of the stops that Python has worked out, and shows its texts.
function connectSlider(box) {
  const stops = JSON.parse(box.dataset.stops);
  const range = box.querySelector("input[type=range]");
  const field = box.querySelector("input[type=number]");
  const marker = box.querySelector("circle");

  function nearest(key, wanted) {
    const distance = (stop) => Math.abs(stop[key] - wanted);
    return stops.reduce((best, stop) => (distance(stop) < distance(best) ? stop : best));
  }

  function show(stop) {
    box.querySelectorAll(".reading").forEach((reading, index) => {
      reading.querySelector(".value").textContent = stop.readings[index].value;
      reading.querySelector(".remark").textContent = stop.readings[index].remark;
    });
    box.querySelector(".setting").textContent = stop.setting;
    marker.setAttribute("cx", `${stop.flagged}%`);
    marker.setAttribute("cy", `${100 - stop.found}%`);
    range.setAttribute("aria-valuetext", stop.readings[0].value);
  }

  range.addEventListener("input", () => {
    const stop = nearest("flagged", range.valueAsNumber);
    field.value = stop.rows;
    show(stop);
  });
  field.addEventListener("input", () => {
    if (Number.isNaN(field.valueAsNumber)) {
      return;
    }
    const stop = nearest("rows", field.valueAsNumber);
    range.value = stop.flagged;
    show(stop);
  });

  const start = stops[Number(box.dataset.start)];
  range.value = start.flagged;
  field.value = start.rows;
  show(start);
  for (const label of box.querySelectorAll("label")) {
    label.hidden = false;
  }
}

// Nobody can open a fold on paper, so all are open while the page is printed.
function openFoldsForPrinting() {
  let closed = [];
  addEventListener("beforeprint", () => {
    closed = [...document.querySelectorAll("details:not([open])")];
    for (const fold of closed) {
      fold.open = true;
    }
  });
  addEventListener("afterprint", () => {
    for (const fold of closed) {
      fold.open = false;
    }
  });
}

document.querySelectorAll(".slider").forEach(connectSlider);
openFoldsForPrinting();
