view("agreement", ({ profiles }, panel) => {
  const target = panel.add(plot(440));
  panel.note(listedNote(0));
  return () => drawProfiles(target, profiles, "agreement", [0, 1.02]);
});
