// `node tools/build/drop_fft.mjs MODULE` turns the Fourier transforms in tract's module into traps. They are an eighth
// of it, and tract has no feature to leave them out. No graph reaches them: DFT and STFT are refused by name.

import { readFileSync, writeFileSync } from "node:fs";

const [CODE_SECTION, FUNCTION_NAMES, HEADER_BYTES] = [10, 1, 8];
const IS_FFT = /^_ZN(7rustfft|\d+_\$LT\$rustfft\.\.)/;
/** The compiler may merge a short function with an equal one from elsewhere. */
const FEWEST_BYTES = 400;
/** No locals, `unreachable`, `end`. */
const TRAP = Buffer.from([0, 0x00, 0x0b]);

/** @param {Buffer} bytes */
function reader(bytes) {
  let at = 0;
  const number = () => {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      value += (bytes[at] & 0x7f) * 2 ** shift;
      if (bytes[at++] < 0x80) return value;
    }
  };
  const sized = () => {
    const length = number();
    at += length;
    return bytes.subarray(at - length, at);
  };
  const sections = () => {
    const all = [];
    while (at < bytes.length) all.push({ id: number(), content: sized() });
    return all;
  };
  return { number, sized, sections };
}

/** @type {(value: number) => number[]} */
const encoded = (value) => (value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...encoded(value >>> 7)]);
const withSize = (/** @type {Buffer} */ bytes) => Buffer.concat([Buffer.from(encoded(bytes.length)), bytes]);

/** @param {WebAssembly.Module} module */
function fftPositions(module) {
  const imported = WebAssembly.Module.imports(module).filter(({ kind }) => kind === "function").length;
  const [section] = WebAssembly.Module.customSections(module, "name");
  const [{ content }] = reader(Buffer.from(section))
    .sections()
    .filter(({ id }) => id === FUNCTION_NAMES);
  const names = reader(content);
  const all = Array.from({ length: names.number() }, () => ({ index: names.number(), name: names.sized() }));
  return new Set(all.filter(({ name }) => IS_FFT.test(name.toString())).map(({ index }) => index - imported));
}

const path = process.argv[2];
const bytes = readFileSync(path);
const positions = fftPositions(new WebAssembly.Module(bytes));
if (positions.size === 0) throw new Error(`${path} has no function of rustfft`);
const sections = reader(bytes.subarray(HEADER_BYTES))
  .sections()
  .flatMap(({ id, content }) => {
    if (id !== CODE_SECTION) return [Buffer.from([id]), withSize(content)];
    const code = reader(content);
    const bodies = Array.from({ length: code.number() }, code.sized);
    const kept = bodies.map((body, index) =>
      positions.has(index) && body.length >= FEWEST_BYTES ? TRAP : body,
    );
    const section = Buffer.concat([Buffer.from(encoded(kept.length)), ...kept.map(withSize)]);
    return [Buffer.from([id]), withSize(section)];
  });
writeFileSync(path, Buffer.concat([bytes.subarray(0, HEADER_BYTES), ...sections]));
