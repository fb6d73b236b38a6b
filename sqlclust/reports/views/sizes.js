view("sizes", (_, panel) => {
  const target = panel.add(plot(Math.min(320, 100 + 34 * REPORT.cuts.at(-1).listed.length)));
  return (cut) => {
    const { listed, sizes, noise } = REPORT.cuts[cut];
    const [labels, counts] = noise ? [[...listed, 0], [...sizes, noise]] : [listed, sizes];
    panel.note(listedNote(cut));
    const bars = {
      type: "bar",
      orientation: "h",
      x: counts,
      y: range(labels.length),
      marker: { color: labels.map(colour) },
      text: labels.length <= 20 ? counts.map(whole) : [],
      textposition: "outside",
      hovertext: labels.map((label, at) => `${inert(longName(label))}<br>${counted(counts[at], "row")}`),
      hoverinfo: "text",
    };
    const most = Math.max(...counts);
    const xaxis = axis("rows", { range: [0, 1.15 * most], ...(most < 8 && { dtick: 1 }) });
    return draw(target, [bars], { xaxis, yaxis: clusterAxis(labels), bargap: Math.max(0.16, 1 - (34 * labels.length) / target.offsetHeight) });
  };
});
