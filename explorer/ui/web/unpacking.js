// Unpacks the arrays that `pack_steps` sends: one row of integers for each step, compressed as each
// row's difference from the row before.

/** Gives each array a method `at(step)` that returns its row. Later steps get the last row. */
export function unpack(arrays) {
  return Promise.all(
    arrays.filter(Boolean).map(async (array) => {
      const bytes = Uint8Array.from(atob(array.packed), (letter) => letter.charCodeAt(0));
      const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
      const values = new Int16Array(await new Response(stream).arrayBuffer());
      const { width } = array;
      for (let at = width; at < values.length; at += 1) values[at] += values[at - width];
      array.at = (step) => {
        const start = Math.min(step * width, values.length - width);
        return values.subarray(start, start + width);
      };
    }),
  );
}
