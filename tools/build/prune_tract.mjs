// `node tools/build/prune_tract.mjs MODULE OUTPUT` empties the functions of tract that lead only to code which no graph
// can use, since tract has no features to leave that out. wasm-split, which follows relocations, then drops the rest.

import { readFileSync, writeFileSync } from "node:fs";

/**
 * Builders in `tract_onnx::ops`, which become traps. crates/onnx refuses their operators by name before tract sees a
 * node, or always writes them in plainer ones: `If`, `NonZero` and `RNN`.
 */
const BUILDERS = `
  array::array_feature_extractor array::compress::compress array::constant_like array::nonzero::non_zero
  fft::dft fft::mel_weight_matrix fft::stft fft::window
  logic::_if
  math::mat_mul_integer::mat_mul_integer math::mat_mul_integer::q_linear_mat_mul
  ml::category_mapper::category_mapper ml::linear_classifier::linear_classifier ml::linear_regressor::linear_regressor
  ml::normalizer::normalizer ml::tree_ensemble_classifier::tree_classifier
  multinomial::multinomial
  nn::conv_integer nn::conv_qlinear nn::gather_block_quantized::gather_block_quantized nn::lrn::lrn
  nn::mat_mul_nbits::mat_mul_nbits nn::mvn::mean_variance_normalization nn::rotary_embedding::rotary_embedding
  nn::simplified_layer_norm::simplified_layer_norm nn::skip_layer_norm::skip_layer_normalization
  non_max_suppression::non_max_suppression
  quant::dequantize_linear quant::dynamic_quantize_linear quant::quantize_linear
  random::random
  rec::rnn::rnn rec::scan::scan`;
/** Modules whose constructors list transformations for `get_transform`, and now do nothing. One brings all of NNEF. */
const TRANSFORMS = ["tract_core::batchify", "tract_core::transform", "tract_nnef::transform"];
/** Further functions that become traps, by their mangled names. */
const UNREACHED = [
  // Only the refused operators make weights that are quantised in blocks.
  /block_quant\.\.q.*BlockQuant\$GT\$\d+(extract|pack|quant|dequant)/,
  // Compression, which only the writer of the HDF5 library calls.
  /^_ZN7zlib_rs7deflate7deflate17h/,
  // A backtrace has no frames in WebAssembly.
  /BacktraceFrameFmt21print_raw_with_column/,
];

const [CUSTOM_SECTION, IMPORT_SECTION, CODE_SECTION, FUNCTION_NAMES, HEADER_BYTES] = [0, 2, 10, 1, 8];
const [NO_LOCALS, UNREACHABLE, NOP, END] = [0, 0x00, 0x01, 0x0b];
/** The kinds of relocation that end in an addend, in a module with 32-bit memory. */
const WITH_ADDEND = [3, 4, 5, 8, 9, 11, 21, 23];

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
  return { number, sized, sections, position: () => at };
}

/** @type {(value: number) => number[]} */
const encoded = (value) => (value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...encoded(value >>> 7)]);
const withSize = (/** @type {Buffer} */ bytes) => Buffer.concat([Buffer.from(encoded(bytes.length)), bytes]);

/** @param {Buffer} section */
function countImports(section) {
  const read = reader(section);
  const count = read.number();
  for (let index = 0; index < count; index++) {
    const [, , kind] = [read.sized(), read.sized(), read.number(), read.number()];
    if (kind !== 0) throw new Error("the module imports something other than functions");
  }
  return count;
}

/** @param {Buffer} section */
function functionNames(section) {
  const read = reader(section);
  read.sized();
  const [{ content }] = read.sections().filter(({ id }) => id === FUNCTION_NAMES);
  const names = reader(content);
  return Array.from({ length: names.number() }, () => ({ index: names.number(), name: `${names.sized()}` }));
}

/** @param {Buffer} code */
function functionBodies(code) {
  const read = reader(code);
  return Array.from({ length: read.number() }, () => ({ body: read.sized(), end: read.position() }));
}

/**
 * @param {Buffer} section
 * @param {{ start: number, end: number }[]} spans
 */
function withoutRelocationsIn(section, spans) {
  const read = reader(section);
  read.sized();
  read.number();
  const header = section.subarray(0, read.position());
  const kept = Array.from({ length: read.number() }).flatMap(() => {
    const [first, kind, offset] = [read.position(), read.number(), read.number(), read.number()];
    if (WITH_ADDEND.includes(kind)) read.number();
    const isGone = spans.some(({ start, end }) => start <= offset && offset < end);
    return isGone ? [] : [section.subarray(first, read.position())];
  });
  return Buffer.concat([header, Buffer.from(encoded(kept.length)), Buffer.concat(kept)]);
}

const [path, output] = process.argv.slice(2);
const bytes = readFileSync(path);
const sections = reader(bytes.subarray(HEADER_BYTES)).sections();

/** @param {number | string} key A section's number, or the name of a custom one. */
function section(key) {
  const found = sections.find(
    ({ id, content }) => key === (id === CUSTOM_SECTION ? `${reader(content).sized()}` : id),
  );
  if (!found) throw new Error(`${path} has no section ${key}`);
  return found;
}

const names = functionNames(section("name").content);
const bodies = functionBodies(section(CODE_SECTION).content);
const imported = countImports(section(IMPORT_SECTION).content);

/**
 * Overwrites the functions of a name in place, so that the relocations of all others stay true. Gives their spans.
 * @param {RegExp} pattern
 * @param {number} instruction
 */
function overwrite(pattern, instruction) {
  const found = names.filter(({ name }) => pattern.test(name));
  if (found.length === 0) throw new Error(`${path} has no function ${pattern}`);
  return found.map(({ index }) => {
    const { body, end } = bodies[index - imported];
    body.fill(NOP).set([NO_LOCALS, instruction]);
    body[body.length - 1] = END;
    return { start: end - body.length, end };
  });
}

/** @param {string} rustPath */
function mangled(rustPath) {
  const parts = rustPath.split("::").map((part) => part.length + part);
  return new RegExp(`^_ZN${parts.join("")}17h`);
}

if (names.some(({ name }) => name.includes("get_transform")))
  throw new Error("tract's transformations are in use");
const builders = BUILDERS.trim().split(/\s+/);
const spans = [
  ...builders.flatMap((builder) => overwrite(mangled(`tract_onnx::ops::${builder}`), UNREACHABLE)),
  ...UNREACHED.flatMap((pattern) => overwrite(pattern, UNREACHABLE)),
  ...TRANSFORMS.flatMap((module) => overwrite(mangled(`${module}::_::__ctor`), NOP)),
];
const relocations = section("reloc.CODE");
relocations.content = withoutRelocationsIn(relocations.content, spans);
const written = sections.flatMap(({ id, content }) => [Buffer.from([id]), withSize(content)]);
writeFileSync(output, Buffer.concat([bytes.subarray(0, HEADER_BYTES), ...written]));
