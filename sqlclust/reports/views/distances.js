view("distances", (data, panel) => {
  const target = panel.add(plot(440));
  return (cut) => drawOrderedMatrix(target, data, labelsOf(data, cut), "distance", { colorscale: DARK_IS_LOW });
});
