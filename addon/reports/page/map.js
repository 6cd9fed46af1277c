/** The level's picture, a storey at a time, with a marker for each finding and the way to it, to pan and zoom. */
class LevelMap {
  static MARKER = 6;
  static CROWD = 1500; // With more markers than this, each is drawn smaller.
  static FIRST_ZOOM = 2.5; // Any closer, and the picture blurs.
  static MAX_ZOOM = 200;

  constructor(canvas, choose) {
    Object.assign(this, { canvas, findings: [], lit: null, chosen: null, images: [], storey: 0 });
    Object.assign(this, { buttons: $("storeys"), legend: $("map-legend") });
    new ResizeObserver(() => this.draw()).observe(canvas);
    makePickable(canvas, (x, y) => this.findingAt(x, y), choose);
    let last = null;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      last = event;
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!canvas.hasPointerCapture(event.pointerId) || event.pointerId !== last.pointerId) return;
      this.centre[0] -= (event.clientX - last.clientX) / this.scale;
      this.centre[1] -= (event.clientY - last.clientY) / this.scale;
      last = event;
      this.draw();
    });
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(event.deltaY < 0 ? 1.2 : 1 / 1.2, event.offsetX, event.offsetY);
    }, { passive: false });
  }

  /** Starts on the storey that shows the most, and closer in where the findings keep to a small part of the level. */
  load(map, findings) {
    Object.assign(this, { map, findings: [], lit: null, chosen: null, zoom: 1, centre: [0, 0] });
    if (!map) return;
    const storeys = [...map.storeys, map];
    this.images = storeys.map(({ image }) => Object.assign(new Image(), { onload: () => this.draw(), src: image }));
    this.buttons.replaceChildren(...storeys.map(({ height }, storey) => make("button",
      { onclick: () => this.showStorey(storey) }, height === undefined ? "Roofs" : `Floor at ${height} m`)));
    this.buttons.hidden = storeys.length < 2;
    const walk = "reached" in map;
    this.legend.hidden = !walk;
    this.legend.textContent = walk ? `Green: the ${whole(Math.round(map.reached))} m\u00b2 that the player reaches. `
      + "Lines lead from the start to each finding, and are dashed on other storeys." : "";
    const seen = [...findings.map((finding) => this.storeysOf(finding)), ...(map.starts ?? []).map((start) => start[3])];
    const counts = storeys.map((_, storey) => seen.filter((bits) => (bits >> storey) & 1).length);
    this.showStorey(counts[walk ? "indexOf" : "lastIndexOf"](Math.max(...counts)));
    const places = findings.filter((finding) => finding.point).map((finding) => this.onMap(finding));
    if (walk || !places.length) return;
    const [low, high] = [Math.min, Math.max].map((pick) =>
      [0, 1].map((axis) => places.map((place) => place[axis]).reduce((one, other) => pick(one, other))));
    const room = [this.canvas.clientWidth, this.canvas.clientHeight].map((pixels) => pixels / this.scale);
    const zoom = Math.min(...room.map((size, axis) => size / (2 * (high[axis] - low[axis]))), LevelMap.FIRST_ZOOM);
    if (zoom > 1.5) Object.assign(this, { zoom, centre: low.map((x, axis) => (x + high[axis]) / 2) });
  }

  showStorey(storey) {
    this.storey = storey;
    [...this.buttons.children].forEach((button, each) => button.setAttribute("aria-pressed", each === storey));
    this.draw();
  }

  /** A bit for each storey that shows the finding. */
  storeysOf(finding) {
    return this.map.places?.[finding.id] ?? ~0;
  }

  isShown(storeys) {
    return Boolean((storeys >> this.storey) & 1);
  }

  fit() {
    Object.assign(this, { zoom: 1, centre: [0, 0] });
    this.draw();
  }

  /** CSS pixels in a metre. */
  get scale() {
    const [width, height] = this.map.size;
    return this.zoom * Math.min(this.canvas.clientWidth / width, this.canvas.clientHeight / height);
  }

  zoomBy(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const before = this.scale;
    this.zoom = Math.min(Math.max(this.zoom * factor, 1), LevelMap.MAX_ZOOM);
    const shift = 1 / before - 1 / this.scale;
    this.centre[0] += (x - this.canvas.clientWidth / 2) * shift;
    this.centre[1] += (y - this.canvas.clientHeight / 2) * shift;
    this.draw();
  }

  /** Metres to the right of the picture's centre, and down from it. */
  onMap({ point }) {
    const along = (axis) => axis.reduce((sum, x, i) => sum + x * (point[i] - this.map.centre[i]), 0);
    return [along(this.map.axes[0]), -along(this.map.axes[1])];
  }

  /** A function from places on the map to places on the canvas, as the view is now. */
  projection() {
    const { scale, centre, canvas: { clientWidth, clientHeight } } = this;
    return ([x, y]) => [clientWidth / 2 + (x - centre[0]) * scale, clientHeight / 2 + (y - centre[1]) * scale];
  }

  /** `lit` findings stand out from the rest, and the `chosen` one is brought into view. */
  show({ findings, lit, chosen }) {
    if (this.map && chosen?.point && chosen !== this.chosen) {
      const [x, y] = this.projection()(this.onMap(chosen));
      if (x < 0 || y < 0 || x > this.canvas.clientWidth || y > this.canvas.clientHeight) {
        this.centre = this.onMap(chosen);
      }
      const storeys = this.storeysOf(chosen);
      if (!this.isShown(storeys)) this.showStorey(Math.log2(storeys & -storeys));
    }
    Object.assign(this, { findings: findings.filter((finding) => finding.point), lit, chosen });
    this.draw();
  }

  findingAt(x, y) {
    const project = this.projection();
    let [nearest, reach] = [null, 2 * LevelMap.MARKER];
    for (const finding of this.findings) {
      const [u, v] = project(this.onMap(finding));
      // Of markers above each other, the one on this storey.
      const distance = Math.hypot(u - x, v - y) + (this.isShown(this.storeysOf(finding)) ? 0 : LevelMap.MARKER);
      if (distance < reach) [nearest, reach] = [finding, distance];
    }
    return nearest;
  }

  draw() {
    if (!this.map || !this.canvas.clientWidth) return;
    const context = freshContext(this.canvas);
    const project = this.projection();
    const [width, height] = this.map.size;
    context.imageSmoothingQuality = "high";
    const image = this.images[this.storey];
    if (image.complete) {
      context.drawImage(image, ...project([-width / 2, -height / 2]), width * this.scale, height * this.scale);
    }
    this.drawWalk(context, (point) => project(this.onMap({ point })));
    const size = LevelMap.MARKER * (this.findings.length > LevelMap.CROWD * this.zoom ? 0.5 : 1);
    const marker = (finding, radius, opacity) => {
      const [x, y] = project(this.onMap(finding)).map((pixels) => pixels * devicePixelRatio);
      context.setTransform(radius * devicePixelRatio, 0, 0, radius * devicePixelRatio, x, y);
      context.globalAlpha = this.isShown(this.storeysOf(finding)) ? opacity : 0.25;
      context.fillStyle = finding.status === "new" ? KINDS[finding.kind].colour : "#ffffff";
      context.fill(KINDS[finding.kind].path);
      context.stroke(KINDS[finding.kind].path);
    };
    context.save();
    Object.assign(context, { strokeStyle: "#10141a", lineWidth: 0.18 });
    for (const finding of [...this.findings].reverse()) marker(finding, size, this.lit ? 0.35 : 1);
    for (const finding of this.lit ?? []) if (finding.point) marker(finding, size * 1.25, 1);
    context.restore();
    if (this.chosen?.point) this.drawRing(context, project(this.onMap(this.chosen)));
    this.drawRuler(context);
  }

  /** The paths and the starts. Once a finding is chosen, its path stands out. */
  drawWalk(context, place) {
    context.save();
    Object.assign(context, { lineCap: "round", strokeStyle: "#10141a" });
    for (const finding of this.findings) {
      const path = this.map.paths?.[finding.id];
      if (!path) continue;
      const [here, elsewhere] = [new Path2D(), new Path2D()];
      path.slice(1).forEach((point, before) => {
        const line = this.isShown(point[3] | path[before][3]) ? here : elsewhere;
        line.moveTo(...place(path[before]));
        line.lineTo(...place(point));
      });
      const isChosen = finding === this.chosen;
      context.globalAlpha = isChosen ? 1 : this.chosen ? 0.25 : 0.7;
      Object.assign(context, { strokeStyle: "#ffffff", lineWidth: isChosen ? 6 : 3 }).stroke(here);
      Object.assign(context, { strokeStyle: KINDS[finding.kind].colour, lineWidth: isChosen ? 3.5 : 1.5 }).stroke(here);
      context.setLineDash([2, 7]);
      context.stroke(elsewhere);
      context.setLineDash([]);
    }
    Object.assign(context, { fillStyle: "#10141a", strokeStyle: "#ffffff", lineWidth: 3, lineJoin: "round" });
    for (const start of this.map.starts ?? []) {
      const [x, y] = place(start);
      context.globalAlpha = this.isShown(start[3]) ? 1 : 0.35;
      context.beginPath();
      context.arc(x, y, 4, 0, 2 * Math.PI);
      context.stroke();
      context.fill();
      context.strokeText("Start", x + 8, y + 14);
      context.fillText("Start", x + 8, y + 14);
    }
    context.restore();
  }

  drawRing(context, [x, y]) {
    context.beginPath();
    context.arc(x, y, 2.4 * LevelMap.MARKER, 0, 2 * Math.PI);
    for (const [strokeStyle, lineWidth] of [["#ffffff", 5], ["#1763c6", 2.5]]) {
      Object.assign(context, { strokeStyle, lineWidth }).stroke();
    }
  }

  drawRuler(context) {
    const length = roundStep(130 / this.scale);
    const bottom = this.canvas.clientHeight - 10;
    context.fillStyle = themeColour("card");
    context.fillRect(8, bottom - 22, length * this.scale + 12, 26);
    context.fillStyle = themeColour("text");
    context.fillRect(14, bottom - 3, length * this.scale, 2);
    context.fillText(metres(length), 14, bottom - 8);
  }
}
