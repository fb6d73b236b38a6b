view("dendrogram", (tree, panel) => {
  const { left, right, x, y, size } = tree;
  const tips = tree.names.length;
  const merges = range(tips - 1);
  const top = Math.max(...y) * 1.04 || 1;
  const bottom = -0.03 * top;
  const title = tree.unit ? `height (${tree.unit})` : "height";
  const nameOf = (node) => (size[node] === 1 ? tree.names[node] : counted(size[node], "row"));

  // Midway between the highest merge that a cut keeps and the lowest that it undoes.
  const levels = tree.labels.map((labels, cut) => {
    if (cut === REPORT.own && tree.cutoff !== null) return Math.min(tree.cutoff, top);
    const kept = Math.max(0, ...y.filter((_, node) => labels[node] > 0));
    const undone = Math.min(top, ...y.filter((height, node) => labels[node] < 0 && height >= kept));
    return (kept + undone) / 2;
  });

  const target = plot(tips <= 70 ? 400 : 340);
  const handle = element("div.cut-line", element("span"));
  const frame = panel.add(element("div.plot", target, handle));
  const area = () => target.querySelector(".nsewdrag").getBoundingClientRect();
  const placeHandle = () => {
    const [inner, outer] = [area(), frame.getBoundingClientRect()];
    handle.style.top = `${inner.top - outer.top + (inner.height * (top - levels[current])) / (top - bottom)}px`;
    handle.style.left = `${inner.left - outer.left}px`;
    handle.style.width = `${inner.width}px`;
    handle.firstChild.textContent = `↕ ${counted(REPORT.cuts[current].count, "cluster")}`;
  };
  handle.onpointerdown = (event) => handle.setPointerCapture(event.pointerId);
  handle.onpointermove = (event) => {
    if (!handle.hasPointerCapture(event.pointerId)) return;
    const height = top - ((event.clientY - area().top) / area().height) * (top - bottom);
    const gaps = levels.map((level) => Math.abs(level - height));
    const nearest = gaps.indexOf(Math.min(...gaps));
    if (nearest !== current) showCut(nearest);
  };

  let isFollowing = false;
  return async (cut) => {
    const labels = tree.labels[cut];
    const paths = [];
    const owners = [];
    const add = (label, ...path) => (owners.push(label), paths.push(path));
    for (const step of merges) {
      const node = tips + step;
      for (const child of [left[step], right[step]]) {
        // A cluster's colour climbs as far as the cut.
        const turn = Math.max(y[child], Math.min(y[node], labels[node] < 0 ? levels[cut] : Infinity));
        add(labels[child], [x[child], y[child]], [x[child], turn]);
        add(labels[node], [x[child], turn], [x[child], y[node]], [x[node], y[node]]);
      }
    }
    const shade = (label) => (label < 0 ? "#8b95a3" : colour(label));
    const branches = tracesByLook(owners, (at, label) => lines(pick(paths, at), shade(label), tips <= 70 ? 2 : 1.4));
    const describe = (node) =>
      [inert(nameOf(node)), node >= tips && `joined at ${number(y[node])}`, labels[node] >= 0 && longName(labels[node])]
        .filter(Boolean)
        .join("<br>");
    const nodes = {
      x,
      y,
      mode: "markers",
      cliponaxis: false,
      marker: {
        color: labels.map(shade),
        symbol: labels.map(shape),
        size: x.map((_, node) => (node >= tips ? 0 : tips <= 70 ? 8 : tips <= 150 ? 5 : 0)),
        opacity: 1,
        line: { width: 0 },
      },
      text: x.map((_, node) => describe(node)),
      hoverinfo: "text",
    };
    const ticks = namedAxis(tips <= 70 ? range(tips).map(nameOf) : [], 1, { range: [0.3, tips + 0.7] });
    await draw(target, [...branches, nodes], {
      margin: { l: 56, r: 104, t: 12, b: 12 },
      xaxis: ticks,
      yaxis: axis(title, { range: [bottom, top], fixedrange: true }),
    });
    if (!isFollowing) target.on("plotly_afterplot", placeHandle);
    isFollowing = true;
    placeHandle();
  };
});
