/** A lane for each pair of assets in a sweep, with a band for each stretch of overlap. */
class Timeline {
  static LANE = 20;
  static AXIS = 26;
  static MAX_LANES = 8; // The last one takes all the rest.
  static THINNEST = 5; // Tunneling lasts a fraction of a frame, and must still be seen and clicked.

  constructor(canvas, choose) {
    Object.assign(this, { canvas, bands: [], lanes: [] });
    new ResizeObserver(() => this.draw()).observe(canvas);
    makePickable(canvas, (x, y) => this.findingAt(x, y), choose);
  }

  show({ file, findings, lit, chosen }) {
    const moving = findings.filter((finding) => "start" in finding);
    const nameOf = (finding) => pair(file.groups[finding.group].a, file.groups[finding.group].b);
    const lanes = [...new Set(moving.map(nameOf))];
    if (lanes.length > Timeline.MAX_LANES) {
      lanes.splice(Timeline.MAX_LANES - 1, Infinity, `${whole(lanes.length - Timeline.MAX_LANES + 1)} more`);
    }
    const laneOf = (finding) => (lanes.indexOf(nameOf(finding)) + lanes.length) % lanes.length;
    const bands = moving.map((finding) => ({ finding, lane: laneOf(finding) }));
    Object.assign(this, { range: file.checked?.frames, lanes, bands, lit: lit && new Set(lit), chosen });
    this.canvas.style.height = `${Timeline.AXIS + Math.max(lanes.length, 1) * Timeline.LANE + 4}px`;
    this.draw();
  }

  /** Where the lanes start, and a function from frames to pixels. */
  axis() {
    const width = this.canvas.clientWidth;
    const left = Math.min(210, width * 0.36);
    const [first, last] = this.range;
    return [left, (time) => left + ((time - first) / (last - first || 1)) * (width - left - 22)];
  }

  box({ finding, lane }, across) {
    const [start, end] = [across(finding.start), across(finding.end)];
    const width = Math.max(end - start, Timeline.THINNEST);
    return [(start + end - width) / 2, Timeline.AXIS + lane * Timeline.LANE + 3, width, Timeline.LANE - 6];
  }

  findingAt(x, y) {
    const [, across] = this.axis();
    return this.bands.find((band) => {
      const [left, top, width, height] = this.box(band, across);
      return x >= left - 3 && x <= left + width + 3 && y >= top - 3 && y <= top + height + 3;
    })?.finding;
  }

  draw() {
    if (!this.range || !this.canvas.clientWidth) return;
    const context = freshContext(this.canvas);
    const [left, across] = this.axis();
    const [first, last] = this.range;
    const step = Math.max(1, roundStep((last - first || 1) / 4));
    context.textAlign = "center";
    for (let time = Math.ceil(first / step) * step; time <= last; time += step) {
      context.fillStyle = themeColour("line");
      context.fillRect(across(time), Timeline.AXIS - 3, 1, this.canvas.clientHeight);
      context.fillStyle = themeColour("quiet");
      context.fillText(time, across(time), Timeline.AXIS - 8);
    }
    Object.assign(context, { textAlign: "left", fillStyle: themeColour("text") });
    this.lanes.forEach((name, lane) => {
      while (name.length > 2 && context.measureText(name).width > left - 22) name = `${name.slice(0, -2)}\u2026`;
      context.fillText(name, 12, Timeline.AXIS + (lane + 0.7) * Timeline.LANE);
    });
    const accent = themeColour("accent");
    for (const band of [...this.bands].reverse()) {
      const chosen = band.finding === this.chosen;
      context.globalAlpha = !this.lit || this.lit.has(band.finding) ? 1 : 0.3;
      context.fillStyle = band.finding.status === "new" ? KINDS[band.finding.kind].colour : "#ffffff";
      Object.assign(context, { strokeStyle: chosen ? accent : "#10141a", lineWidth: chosen ? 2.5 : 0.7 });
      context.fillRect(...this.box(band, across));
      context.strokeRect(...this.box(band, across));
    }
  }
}
