view("members", (_, panel) => {
  const { names } = REPORT.shown;
  const search = Object.assign(element("input"), { type: "search", placeholder: "Find a name", ariaLabel: "Find a name" });
  panel.add(element("div.tools", search));
  const list = panel.add(element("div.groups"));

  function redraw(cut) {
    const { listed, sizes, noise } = REPORT.cuts[cut];
    const groups = groupsOf(labelsOf(REPORT.shown, cut));
    const sizeOf = new Map([...listed.map((label, at) => [label, sizes[at]]), [0, noise]]);
    const sought = search.value.toLowerCase();
    // A search reaches the clusters that are not listed too.
    const labels = sought ? [...groups.keys()] : [...listed, 0];
    const found = labels
      .map((label) => [label, pick(names, groups.get(label) ?? []).filter((name) => name.toLowerCase().includes(sought))])
      .filter(([, members]) => members.length);
    const cards = found.slice(0, listed.length + 1).map(([label, members]) => {
      const size = sizeOf.has(label) ? counted(sizeOf.get(label), "row") : "";
      return clusterCard(label, size, element("ul", ...members.map((name) => element("li", element("bdi", name)))));
    });
    panel.note(listedNote(cut));
    list.replaceChildren(...(cards.length ? cards : ["No name on this page holds that text."]));
  }
  search.oninput = () => redraw(current);
  return redraw;
});
