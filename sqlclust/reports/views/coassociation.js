view("coassociation", (data, panel) => orderedMatrix(data, panel, "share", { colorscale: BLUES, zmin: 0, zmax: 1 }));
