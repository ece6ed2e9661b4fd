// The loss after each update. It is drawn once; only its cursor moves.
class Curve {
  constructor(run, measure) {
    const { width, height } = byId("chart").getBoundingClientRect();
    const [right, top, bottom] = [width - 1.6 * rem(), 9, height - 1.4 * rem()];
    this.losses = run.losses(measure).map((loss) => Math.min(loss, Number.MAX_VALUE));
    const low = Math.min(0, ...this.losses), high = Math.max(0, ...this.losses) || (low ? 0 : 1);
    const levels = ticks(low, high, Math.max(3, (bottom - top) / 28)), left = roomFor(levels);
    const steps = Math.max(run.last, 1);
    this.x = (step) => left + (step / steps) * (right - left);
    this.y = (loss) => bottom - ((loss - low) / (high - low)) * (bottom - top);
    this.stepAt = (x) => Math.round(((x - left) / (right - left)) * steps);
    byId("cursor").style.height = `${bottom}px`;

    const places = this.losses.map((loss, step) => [this.x(step), this.y(loss)]);
    byId("curve").replaceChildren(
      ...levels.flatMap((loss) => [
        svg("path", { class: loss ? "grid" : "grid zero", d: `M${left} ${this.y(loss)}H${right}` }),
        svg("text", { x: left - 8, y: this.y(loss) + 4, "text-anchor": "end" }, tickLabel(loss)),
      ]),
      ...ticks(0, steps, (right - left) / 60, 1).map((step) =>
        svg("text", { x: this.x(step), y: bottom + 1.1 * rem(), "text-anchor": "middle" }, whole(step))),
      svg("path", { class: "loss", d: polyline(places), "stroke-opacity": steps > 300 ? 0.6 : 1 }),
    );
  }

  show(step) {
    byId("cursor").style.transform = `translateX(${this.x(step)}px)`;
    byId("cursor").firstChild.style.top = `${this.y(this.losses[step])}px`;
  }
}
