view("merges", (_, panel) => {
  const tree = REPORT.panels.find(({ name }) => name === "dendrogram").data;
  const tips = tree.names.length;
  const steps = range(tips - 1).reverse();
  const nameOf = (node) =>
    node >= tips
      ? `step ${whole(tree.firstStep + node - tips)}`
      : tree.size[node] === 1
        ? tree.names[node]
        : counted(tree.size[node], "row");
  const rows = steps.map((step) => {
    const [left, right] = [tree.left[step], tree.right[step]].map(nameOf);
    return [tree.firstStep + step, left, right, tree.y[tips + step], tree.size[tips + step]];
  });
  const target = panel.add(plot(190));
  const list = panel.add(table(["step", "joins", "with", "height", "rows"], rows));
  list.style.maxHeight = "250px";
  const last = steps.slice(0, 30);

  return (cut) => {
    const labelOf = (step) => tree.labels[cut][tips + step];
    list.querySelectorAll("tbody tr").forEach((row, at) => row.classList.toggle("dim", labelOf(steps[at]) < 0));
    const bars = {
      type: "bar",
      x: last.map((_, at) => at + 1),
      y: last.map((step) => tree.y[tips + step]),
      marker: { color: last.map((step) => (labelOf(step) < 0 ? GREY : colour(labelOf(step)))) },
      hovertemplate: "leaves %{x}<br>height %{y}<extra></extra>",
    };
    const ticks = { tick0: 1, dtick: last.length > 15 ? 2 : 1 };
    return draw(target, [bars], { xaxis: axis("branches left after the merge", ticks), yaxis: axis("height") });
  };
});
