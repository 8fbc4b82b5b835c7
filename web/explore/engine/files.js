// Reads the files of numbers that booktools/explore/data/files.py writes.

const size = (shape) => shape.reduce((product, length) => product * length, 1);

/** A file's `notes` and `shapes`. `read(name)` gives a tensor, and `row(name, i)` one row. */
export function openTensors(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const header = new TextDecoder().decode(new Uint8Array(buffer, 4, length));
  const { step, shapes, notes } = JSON.parse(header);
  const planes = new Uint8Array(buffer, 4 + length);
  const starts = {};
  let count = 0;
  for (const [name, shape] of Object.entries(shapes)) {
    starts[name] = count;
    count += size(shape);
  }

  function fill(numbers, start) {
    for (let i = 0; i < numbers.length; i++) {
      let code = 0;
      for (let at = start + i, shift = 0; at < planes.length; at += count, shift += 8) {
        code |= planes[at] << shift;
      }
      numbers[i] = ((code >>> 1) ^ -(code & 1)) * step;
    }
    return numbers;
  }

  const read = (name) => fill(new Float32Array(size(shapes[name])), starts[name]);
  const readAll = () => Object.fromEntries(Object.keys(shapes).map((name) => [name, read(name)]));

  function row(name, i) {
    const width = shapes[name].at(-1);
    return fill(new Float32Array(width), starts[name] + i * width);
  }

  return { notes, shapes, read, readAll, row };
}
