/** @typedef {boolean | number | string} Value */

/**
 * A configuration, and how to build and launch the kernel with it.
 *
 * @typedef {object} Choice
 * @property {Record<string, Value>} params
 * @property {number[] | null} workgroup_size Null if the spec says nothing of its launch.
 * @property {number[] | null} groups The workgroups along each axis. Null if nothing is dispatched.
 * @property {string} origin "bundle", "nearby-problem", "similar-gpu" or "default".
 * @property {string | null} reason Why it is the default. Null if it is not.
 * @property {Record<string, number | string>} defines The overrides of WGSL, or the macros of
 *   OpenCL or CUDA.
 * @property {Record<string, number | string>} consts The `const` declarations of WGSL whose values
 *   must be replaced.
 * @property {string} options The spec's `build_options`.
 * @property {() => string} prelude The macros, as lines to put before an OpenCL or CUDA source.
 */

// The arithmetic of a spec, which is Python's. An integer is a bigint of 64 bits, and a float is a
// number. An operation that fails gives null, and so does any other that needs its result.

/** @typedef {boolean | bigint | number | string | null} Slot */
/** @typedef {(a: Slot, b: Slot) => Slot} Binary */
/** @typedef {(a: Slot) => Slot} Unary */

/** @type {(a: Slot) => bigint | number | null} */
const numberOf = (a) => {
  if (typeof a === "boolean") return BigInt(a);
  return typeof a === "string" ? null : a;
};

/**
 * @param {(a: bigint, b: bigint) => bigint | number | null} ofIntegers
 * @param {(a: number, b: number) => number} ofFloats It gives NaN where there is no result.
 * @returns {Binary}
 */
const onNumbers = (ofIntegers, ofFloats) => (left, right) => {
  const [a, b] = [numberOf(left), numberOf(right)];
  if (a === null || b === null) return null;
  const areIntegers = typeof a === "bigint" && typeof b === "bigint";
  const result = areIntegers ? ofIntegers(a, b) : ofFloats(Number(a), Number(b));
  if (typeof result === "bigint") return BigInt.asIntN(64, result) === result ? result : null;
  return Number.isFinite(result) ? result : null;
};

/** @type {(apply: (a: bigint, b: bigint) => bigint) => Binary} */
const onBits = (apply) => (a, b) => {
  const bits = onNumbers(apply, () => NaN)(a, b);
  return typeof a === "boolean" && typeof b === "boolean" ? Boolean(bits) : bits;
};

/** @type {(holds: (order: number) => boolean) => Binary} */
const comparison = (holds) => (left, right) => {
  if (left === null || right === null) return null;
  if ((typeof left === "string") !== (typeof right === "string")) {
    // A text and a number are unequal, and have no order.
    return holds(-1) === holds(1) ? holds(1) : null;
  }
  return holds(Number(left > right) - Number(left < right));
};

/** @type {(a: bigint, b: bigint) => bigint} */
const integerRemainder = (a, b) => ((a % b) + b) % b;

/** @type {(a: number, b: number) => number} */
const floatRemainder = (a, b) => (a % b !== 0 && a % b < 0 !== b < 0 ? (a % b) + b : a % b);

/** @type {(a: bigint, b: bigint) => bigint | number | null} */
const integerPower = (a, b) => {
  if (b < 0n) return Number(a) ** Number(b);
  return b > 64n && a * a > 1n ? null : a ** b;
};

const op = {
  add: onNumbers((a, b) => a + b, (a, b) => a + b),
  sub: onNumbers((a, b) => a - b, (a, b) => a - b),
  mul: onNumbers((a, b) => a * b, (a, b) => a * b),
  div: onNumbers((a, b) => Number(a) / Number(b), (a, b) => a / b),
  floor_div: onNumbers(
    (a, b) => (b === 0n ? null : (a - integerRemainder(a, b)) / b),
    (a, b) => Math.round((a - floatRemainder(a, b)) / b),
  ),
  modulo: onNumbers((a, b) => (b === 0n ? null : integerRemainder(a, b)), floatRemainder),
  power: onNumbers(integerPower, (a, b) => a ** b),
  bit_and: onBits((a, b) => a & b),
  bit_or: onBits((a, b) => a | b),
  bit_xor: onBits((a, b) => a ^ b),
  shift_left: onNumbers((a, b) => (b < 0n ? null : a << (b < 64n ? b : 64n)), () => NaN),
  shift_right: onNumbers((a, b) => (b < 0n ? null : a >> b), () => NaN),
  eq: comparison((order) => order === 0),
  ne: comparison((order) => order !== 0),
  lt: comparison((order) => order < 0),
  le: comparison((order) => order <= 0),
  gt: comparison((order) => order > 0),
  ge: comparison((order) => order >= 0),
  /** @type {(condition: Slot, a: Slot, b: Slot) => Slot} */
  if_else: (condition, a, b) => {
    if (condition === null) return null;
    return condition ? a : b;
  },
  /** @type {Binary} */
  both: (a, b) => op.if_else(a, b, a),
  /** @type {Binary} */
  either: (a, b) => op.if_else(a, a, b),
  /** @type {Unary} */
  is_false: (a) => op.if_else(a, false, true),
  /** @type {Binary} */
  least: (a, b) => op.if_else(op.lt(b, a), b, a),
  /** @type {Binary} */
  greatest: (a, b) => op.if_else(op.gt(b, a), b, a),
  /** @type {Binary} */
  ceil_div: (a, b) => op.mul(op.floor_div(op.mul(a, -1n), b), -1n),
  /** @type {Unary} */
  magnitude: (a) => op.if_else(op.lt(a, 0n), op.mul(a, -1n), op.add(a, 0n)),
  /** @type {Unary} */
  log2: (a) => (op.gt(a, 0n) ? Math.log2(Number(a)) : null),
  /** @type {Unary} */
  truncate: (a) => op.add(typeof a === "number" ? BigInt(Math.trunc(a)) : a, 0n),
  /** @type {Unary} */
  whole: (a) => (op.eq(op.truncate(a), a) ? op.truncate(a) : a),
  /** @type {Unary} */
  count: (a) => {
    const whole = op.whole(a);
    return typeof whole === "bigint" && whole > 0n && whole < 2n ** 32n ? whole : null;
  },
  /**
   * Like `and`, but either being false settles it.
   * @type {Binary}
   */
  require: (soFar, condition) => (op.is_false(condition) ? false : op.both(soFar, condition)),
};

// The tables. A configuration has the values of the parameters, and then the axes of the workgroup
// if those are searched.

/**
 * @typedef {object} Figure
 * @property {string} name
 * @property {string} kind
 * @property {Slot} fixed Its one value, if the spec does not vary it.
 * @property {string} complaint
 *
 * @typedef {object} Winner
 * @property {Slot[]} problem
 * @property {Slot[]} configuration
 * @property {string} reason Why there is no configuration, if there is none.
 *
 * @typedef {object} Traveller
 * @property {Slot[]} configuration
 * @property {number[]} losses At each problem, in thousandths of a doubling of the best time.
 * @property {Slot[][]} ceilings If there are any, its memory is known to fit only up to one of these.
 *
 * @typedef {object} Table
 * @property {Slot[][]} problems
 * @property {Traveller[]} travellers
 *
 * @typedef {object} Models
 * @property {string[]} names
 * @property {string} filler Words that a driver may add to one of the names.
 *
 * @typedef {object} Gpu
 * @property {string} name
 * @property {Models} models
 * @property {string} architecture
 * @property {Winner[]} winners
 * @property {Table[]} tables
 * @property {Slot[][]} excluded What has failed at some problem.
 *
 * @typedef {object} Architecture
 * @property {string[]} spellings
 * @property {Models} models
 *
 * @typedef {object} Spec
 * @property {Figure[]} figures
 * @property {string[]} params
 * @property {Slot[][]} defaults What the default may have in each place of a configuration.
 * @property {boolean} is_judged_by_default
 * @property {boolean} dispatches
 * @property {string[]} defines
 * @property {string[]} consts
 * @property {string} options
 * @property {string} no_answer
 * @property {(slots: Slot[]) => Slot[]} launch Takes a configuration and then the figures. Gives
 *   whether the spec allows it, whether the limits do, its size, groups, defines and consts.
 * @property {Gpu[]} gpus
 * @property {Architecture[]} architectures
 */

// The names of GPUs.

/**
 * Its runs of letters and of digits, less any version in brackets.
 * @type {(name: string, withBrackets: boolean) => string[]}
 */
const wordsOf = (name, withBrackets) => {
  let [kept, depth] = ["", 0];
  for (const piece of name.toLowerCase().split(/([ ,/()])/)) {
    depth += Number(piece === "(") - Number(piece === ")" && depth > 0);
    if (depth === 0 || (withBrackets && !/^\d+\./.test(piece))) kept += ` ${piece}`;
  }
  return kept.match(/[0-9]+|[a-z\u0080-\uffff]+/g) ?? [];
};

/** @type {(own: string[], known: string, filler: string) => boolean} */
const isCalled = (own, known, filler) => {
  const needed = wordsOf(known, true);
  return (
    needed.length > 0 &&
    needed.every((word) => own.includes(word)) &&
    own.every((word) => needed.includes(word) || filler.split(" ").includes(word))
  );
};

/** @type {(name: string, models: Models) => boolean} */
const isModel = (name, { names, filler }) => {
  const own = wordsOf(name, false);
  return names.some((known) => isCalled(own, known, filler));
};

/** @type {(spec: Spec, name: string) => Gpu[]} */
const ownGpus = ({ gpus }, name) => [
  ...gpus.filter((gpu) => isCalled(wordsOf(name, true), gpu.name, "llvm aco mesa dri drm")),
  ...gpus.filter((gpu) => isModel(name, gpu.models)),
];

/** @type {(spec: Spec, name: string, arch: string) => Gpu[]} */
const similarGpus = (spec, name, arch) => {
  // AMD's OpenCL gives the architecture as the name, with features after it.
  const spelled = (arch || name).toLowerCase().split(":")[0];
  const known =
    spec.architectures.find(({ models }) => isModel(name, models)) ??
    spec.architectures.find(({ spellings }) => spellings.includes(spelled));
  const own = ownGpus(spec, name).find((gpu) => gpu.architecture);
  return spec.gpus.filter((gpu) => gpu.architecture === (own?.architecture ?? known?.spellings[0]));
};

// The rule for choosing.

/** @type {(figure: Figure, given: unknown) => Slot} */
const figureOf = ({ kind, complaint }, given) => {
  if (kind === "text" && typeof given === "string") return given;
  if (kind === "boolean" && typeof given === "boolean") return given;
  if (typeof given === "number" || typeof given === "bigint") {
    if (kind === "float" && Number.isFinite(Number(given))) return Number(given);
    const isWhole = typeof given === "bigint" || Number.isSafeInteger(given);
    const integer = isWhole ? op.add(BigInt(given), 0n) : null;
    if (integer !== null && (kind === "integer" || (kind === "count" && given > 0))) return integer;
  }
  throw new RangeError(`${complaint}, and not the ${typeof given} ${given}`);
};

/** @type {(spec: Spec, asked: Record<string, unknown>) => Slot[]} */
const problemOf = ({ figures }, asked) => {
  const [given, names] = [new Map(Object.entries(asked)), figures.map(({ name }) => name)];
  for (const name of given.keys()) {
    if (!names.includes(name)) {
      throw new RangeError(`the problem has no \`${name}\`; it has: ${names.join(", ")}`);
    }
  }
  return figures.map((figure) => figureOf(figure, given.get(figure.name) ?? figure.fixed));
};

/** @type {(one: Slot[], other: Slot[]) => boolean} */
const isSame = (one, other) => one.every((value, at) => value === other[at]);

/** @type {(gpus: Gpu[], configuration: Slot[]) => boolean} */
const hasFailed = (gpus, configuration) =>
  gpus.some((gpu) => gpu.excluded.some((each) => isSame(each, configuration)));

/** @type {(spec: Spec, problem: Slot[]) => boolean} */
const isCovered = ({ figures }, problem) =>
  figures.every(({ fixed }, at) => fixed === null || fixed === problem[at]);

/** @type {(spec: Spec, configuration: Slot[], problem: Slot[]) => boolean} */
const canLaunch = (spec, configuration, problem) =>
  spec.launch([...configuration, ...problem]).slice(0, 2).every(Boolean);

/**
 * Fills `slots` with each default that the spec allows, in order, until one `isWanted`.
 * @type {(spec: Spec, slots: Slot[], isWanted: () => boolean) => boolean}
 */
const findDefault = (spec, slots, isWanted) => {
  let tries = 0;
  /** @type {(place: number) => boolean} */
  const fill = (place) => {
    if (place === spec.defaults.length) return Boolean(spec.launch(slots)[0]) && isWanted();
    const [values, before] = [spec.defaults[place], slots[place]];
    for (const value of values.length > 0 ? values : [before]) {
      tries += 1;
      if (tries > 100_000) return false;
      slots[place] = value;
      if ((values.length < 2 || spec.launch(slots)[0] !== false) && fill(place + 1)) return true;
    }
    slots[place] = before;
    return false;
  };
  return fill(0);
};

/**
 * With no reference, a winner was checked only where the default runs.
 * @type {(spec: Spec, configuration: Slot[], problem: Slot[]) => boolean}
 */
const wasChecked = (spec, configuration, problem) => {
  const kept = spec.defaults.map((values, at) => (values.length > 0 ? null : configuration[at]));
  return !spec.is_judged_by_default || findDefault(spec, [...kept, ...problem], () => true);
};

/** @type {(value: Slot) => number | null} */
const scaleOf = (value) => {
  if (typeof value !== "bigint" && typeof value !== "number") return null;
  return value >= 1 ? Math.log2(Number(value)) : Number(value) - 1;
};

/**
 * One over the fourth power of the distance, or 0 for other labels.
 * @type {(tuned: Slot[], problem: Slot[]) => number}
 */
const weightOf = (tuned, problem) => {
  let squared = 0;
  for (const [at, value] of tuned.entries()) {
    const [a, b] = [scaleOf(value), scaleOf(problem[at])];
    if (a !== null && b !== null) squared += (a - b) * (a - b);
    else if (value !== problem[at]) return 0;
  }
  squared = Math.max(squared, 1e-12);
  return 1 / (squared * squared);
};

/** @type {(problem: Slot[], ceiling: Slot[]) => boolean} */
const isBelow = (problem, ceiling) =>
  problem.every((own, at) => (scaleOf(own) === null ? op.eq : op.le)(own, ceiling[at]));

/** @type {(spec: Spec, table: Table, problem: Slot[], gpus: Gpu[]) => Slot[] | null} */
const vote = (spec, table, problem, gpus) => {
  const weights = table.problems.map((tuned) => weightOf(tuned, problem));
  if (!weights.some(Boolean)) return null;
  let best = null;
  let lowest = 0;
  for (const { configuration, losses, ceilings } of table.travellers) {
    // As a 32-bit float, it is the same in every language.
    const total = Math.fround(losses.reduce((sum, loss, at) => sum + weights[at] * loss, 0));
    if (
      (best === null || total < lowest) &&
      !hasFailed(gpus, configuration) &&
      (ceilings.length === 0 || ceilings.some((ceiling) => isBelow(problem, ceiling))) &&
      canLaunch(spec, configuration, problem) &&
      wasChecked(spec, configuration, problem)
    ) {
      best = configuration;
      lowest = total;
    }
  }
  return best;
};

/**
 * A configuration and its origin, or else null and the reason.
 * @type {(spec: Spec, gpus: Gpu[], problem: Slot[]) => [Slot[] | null, string]}
 */
const ask = (spec, gpus, problem) => {
  const winners = gpus.flatMap((gpu) => gpu.winners).filter((own) => isSame(own.problem, problem));
  const winner = winners.find(({ reason }) => !reason);
  if (winner) return [winner.configuration, "bundle"];
  if (winners.length > 0) return [null, winners[0].reason];
  const tables = gpus.flatMap((gpu) => gpu.tables);
  if (tables.length === 0 || !isCovered(spec, problem)) return [null, "untuned"];
  for (const table of tables) {
    const best = vote(spec, table, problem, gpus);
    if (best) return [best, "nearby-problem"];
  }
  return [null, "nothing-travels"];
};

/** @type {(spec: Spec, problem: Slot[]) => Slot[] | null} */
const defaultAt = (spec, problem) => {
  const doubters = isCovered(spec, problem) ? spec.gpus : [];
  const slots = [...spec.defaults.map(() => null), ...problem];
  const found = () => slots.slice(0, spec.defaults.length);
  const isWanted = () => !hasFailed(doubters, found()) && canLaunch(spec, found(), problem);
  return findDefault(spec, slots, isWanted) ? found() : null;
};

/** @type {(value: Slot) => number | string} */
const plain = (value) => (typeof value === "string" ? value : Number(value));

/**
 * As C spells it, in which a float keeps its point.
 * @type {(value: Slot) => string}
 */
const asCode = (value) => {
  if (typeof value === "number" && Number.isInteger(value)) return value.toFixed(1);
  return String(numberOf(value) ?? value);
};

/**
 * @typedef {(
 *   gpu: string | undefined,
 *   problem?: Record<string, Value | bigint>,
 *   arch?: string | { arch?: string | null } | null,
 * ) => Choice} Selector
 */

/** @type {(spec: Spec) => Selector} */
const selectorOf = (spec) => (name, asked, options) => {
  const gpu = name ?? "";
  const arch = (typeof options === "string" ? options : options?.arch) ?? "";
  const problem = problemOf(spec, asked ?? {});
  let [found, word] = ask(spec, ownGpus(spec, gpu), problem);
  if (word === "untuned") {
    [found, word] = ask(spec, similarGpus(spec, gpu, arch), problem);
    if (found) word = "similar-gpu";
    else if (word !== "nothing-travels") word = "untuned";
  }
  const configuration = found ?? defaultAt(spec, problem);
  if (!configuration) {
    const figures = spec.figures.map(({ name }, at) => `${name}=${problem[at]}`);
    throw new RangeError(`${spec.no_answer}: ${figures.join(" ")}`);
  }

  const launch = spec.launch([...configuration, ...problem]);
  const [size, groups] = [launch.slice(2, 5).map(Number), launch.slice(5, 8).map(Number)];
  const settings = [...spec.defines, ...spec.consts].map((name, at) => {
    if (launch[8 + at] === null) throw new RangeError(`\`${name}\` has no value at this problem`);
    return [name, plain(launch[8 + at])];
  });
  const params = configuration.map((value) => (typeof value === "boolean" ? value : plain(value)));
  return {
    params: Object.fromEntries(spec.params.map((name, at) => [name, params[at]])),
    workgroup_size: spec.dispatches || size.some((length) => length !== 1) ? size : null,
    groups: spec.dispatches ? groups : null,
    origin: found ? word : "default",
    reason: found ? null : word,
    defines: Object.fromEntries(settings.slice(0, spec.defines.length)),
    consts: Object.fromEntries(settings.slice(spec.defines.length)),
    options: spec.options,
    prelude: () =>
      spec.defines.map((name, at) => `#define ${name} ${asCode(launch[8 + at])}\n`).join(""),
  };
};
