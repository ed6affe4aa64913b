// Rows of whole numbers, which arrive compressed as each row's change from the one before.

// Gives each array an `at(step)` that returns its row. The last row stands for later steps too.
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
