view("distances", (data, panel) => orderedMatrix(data, panel, "distance", { colorscale: DARK_IS_LOW }));
