// Computes a model's prediction in every cell of a picture's grid, at one step.

const CODED_LEVELS = 64;

/**
 * Returns the cells row by row from the bottom. `labels` holds each cell's most probable class, and
 * `values` that class's probability or, for a numeric target, the prediction's place on the scale.
 */
export function predictionGridAt(view, step) {
  return view.frames ? fromFrames(view, step) : fromPatches(view, step);
}

/** Decodes the frame that Python computed for this step, for any model. */
function fromFrames({ frames, pointsOf: [across, up = [0]] }, step) {
  const codes = frames.at(step);
  const stride = Math.max(...across) + 1;
  const labels = new Uint8Array(across.length * up.length);
  const values = new Float64Array(labels.length);
  for (let cell = 0; cell < labels.length; cell += 1) {
    const code =
      codes[up[Math.floor(cell / across.length)] * stride + across[cell % across.length]];
    labels[cell] = code / CODED_LEVELS;
    values[cell] = (code % CODED_LEVELS) / (CODED_LEVELS - 1);
  }
  return { labels, values };
}

/** Adds up the rectangles that a single tree has at this step. */
function fromPatches({ patches, spans, start, cells, flat }, step) {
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
  const labels = new Uint8Array(cells * rows);
  const values = new Float64Array(cells * rows).fill(-Infinity);
  grids.forEach((grid, output) => {
    const sums = new Float64Array(cells).fill(start[output]);
    for (let row = 0; row < rows; row += 1) {
      let running = 0;
      for (let column = 0; column < cells; column += 1) {
        const cell = row * cells + column;
        running += grid[row * stride + column];
        sums[column] += running;
        if (sums[column] > values[cell]) [labels[cell], values[cell]] = [output, sums[column]];
      }
    }
  });
  return { labels, values };
}
