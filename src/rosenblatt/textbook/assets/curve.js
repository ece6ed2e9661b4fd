// The loss after each update. It is drawn once, and only its cursor moves.

class Curve {
  constructor(run, measure) {
    // A sum of finite terms can still overflow.
    this.losses = run.losses(measure).map((loss) => Math.min(loss, Number.MAX_VALUE));
    this.lastStep = Math.max(run.lastStep, 1);
    this.low = Math.min(0, ...this.losses);
    this.high = Math.max(0, ...this.losses);
    if (this.low === this.high) {
      this.high = 1;
    }

    const { width, height } = byId("chart").getBoundingClientRect();
    this.top = 9;
    this.bottom = height - 1.4 * rem();
    this.levels = ticks(this.low, this.high, Math.max(3, (this.bottom - this.top) / 28));
    this.left = roomFor(this.levels);
    this.right = width - 1.6 * rem();

    byId("cursor").style.height = `${this.bottom}px`;
    byId("curve").replaceChildren(...this.axes(), this.line());
  }

  x(step) {
    return this.left + (step / this.lastStep) * (this.right - this.left);
  }

  y(loss) {
    return this.bottom - ((loss - this.low) / (this.high - this.low)) * (this.bottom - this.top);
  }

  stepAt(event) {
    const x = event.clientX - byId("chart").getBoundingClientRect().left;
    return Math.round(((x - this.left) / (this.right - this.left)) * this.lastStep);
  }

  *axes() {
    for (const loss of this.levels) {
      const y = this.y(loss);
      yield gridLine(loss, `M${this.left} ${y}H${this.right}`);
      yield svg("text", { x: this.left - 8, y: y + 4, "text-anchor": "end" }, tickLabel(loss));
    }
    const y = this.bottom + 1.1 * rem();
    for (const step of ticks(0, this.lastStep, (this.right - this.left) / 60, 1)) {
      yield svg("text", { x: this.x(step), y, "text-anchor": "middle" }, whole(step));
    }
  }

  line() {
    const pixels = this.losses.map((loss, step) => [this.x(step), this.y(loss)]);
    // A dense line is drawn paler, so that the cursor shows on it.
    const opacity = this.lastStep > 300 ? 0.6 : 1;
    return svg("path", { class: "loss", d: polyline(pixels), "stroke-opacity": opacity });
  }

  show(step) {
    byId("cursor").style.transform = `translateX(${this.x(step)}px)`;
    byId("cursor").firstChild.style.top = `${this.y(this.losses[step])}px`;
  }
}
