// A model's prediction on the picture's grid at one step, added up from its patches.

// Returns one grid per output, row by row from the bottom.
export function surfaceAt({ patches, spans, start, cells, flat, link }, step) {
  const rows = flat ? 1 : cells;
  const stride = cells + 1;
  // Each rectangle marks only its corners; running sums then fill them all in one pass.
  const grids = start.map(() => new Float64Array(stride * (rows + 1)));
  for (const [[across, up], from, until, amounts] of patches) {
    if (step < from || step >= until) continue;
    for (const [left, right] of spans[across]) {
      for (const [bottom, top] of flat ? [[0, 1]] : spans[up]) {
        amounts.forEach((amount, output) => {
          const grid = grids[output];
          grid[bottom * stride + left] += amount;
          grid[bottom * stride + right] -= amount;
          grid[top * stride + left] -= amount;
          grid[top * stride + right] += amount;
        });
      }
    }
  }
  const sums = grids.map((grid, output) => {
    const values = new Float64Array(cells * rows);
    for (let row = 0; row < rows; row += 1) {
      let running = 0;
      for (let column = 0; column < cells; column += 1) {
        running += grid[row * stride + column];
        const below = row ? values[(row - 1) * cells + column] : start[output];
        values[row * cells + column] = below + running;
      }
    }
    return values;
  });
  if (link === "none") return sums;
  const scores = link === "logistic" ? [new Float64Array(cells * rows), sums[0]] : sums;
  for (let cell = 0; cell < cells * rows; cell += 1) {
    let [top, total] = [-Infinity, 0];
    for (const grid of scores) top = Math.max(top, grid[cell]);
    for (const grid of scores) {
      grid[cell] = Math.exp(grid[cell] - top);
      total += grid[cell];
    }
    for (const grid of scores) grid[cell] /= total;
  }
  return scores;
}
