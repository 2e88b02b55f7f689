// Runs pyright's own command line, with two changes: its questions to the Python interpreter are
// answered from a file, and what it looks at on disk is written down for the cache.
// Usage: node launch.cjs FOLDER PYRIGHT_INDEX_JS [pyright's arguments]
"use strict";
const childProcess = require("child_process");
const fs = require("fs");

const [folder, pyright] = process.argv.splice(2, 2);
const python = JSON.parse(fs.readFileSync(`${folder}/python.json`, "utf8"));
const emptyTrace = () => ({ read: {}, listed: {}, kinds: {}, complaints: [], unstable: false });
let trace = emptyTrace();

// pyright would start Python with `site` enabled, which imports a project's sitecustomize.py.
childProcess.execFileSync = (_program, args) => {
  const script = args[args.length - 1];
  if (script.includes("sys.version_info")) return JSON.stringify(python.version);
  if (script.includes("sys.prefix")) return JSON.stringify(python);
  process.stderr.write(`This version of pyright asks Python something new: ${script}\n`);
  process.exit(2);
};

// As Python spells it: pyright writes a drive's letter in lower case.
const spelt = (path) => path.replace(/^[a-z]:/, (drive) => drive.toUpperCase());

function note(table, given, answer) {
  const path = spelt(given);
  // pyright probes there whether names are case-sensitive: where they are not, an answer changes.
  if (table !== trace.read && path.startsWith(folder)) return;
  if (path in table && String(table[path]) !== String(answer)) trace.unstable = true;
  table[path] = answer;
}

// `observe` gets the call's result, or undefined when it threw.
function watch(name, observe) {
  const original = fs[name];
  const watched = (path, ...rest) => {
    let result;
    try {
      return (result = original(path, ...rest));
    } finally {
      if (typeof path === "string") observe(path, result);
    }
  };
  fs[name] = Object.assign(watched, original);
}

const { statSync } = fs;
function kindOf(path) {
  try {
    const status = statSync(path, { throwIfNoEntry: false });
    return !status ? "" : status.isDirectory() ? "folder" : "file";
  } catch {
    return "";
  }
}

for (const name of ["existsSync", "statSync", "lstatSync"]) {
  watch(name, (path, found) => note(trace.kinds, path, found ? kindOf(path) : ""));
}
for (const name of ["readFileSync", "openSync"]) {
  watch(name, (path, result) => note(trace.read, path, result !== undefined));
}
watch("readdirSync", (path, entries) => {
  if (!entries) return note(trace.read, path, false);
  const nameOf = (entry) => (entry.isFile?.() ? entry.name : `${entry.name ?? entry}/`);
  note(trace.listed, path, entries.map(nameOf));
});

// pyright reports most mistakes in its settings here, and then exits with 0.
console.error = (message) => trace.complaints.push(String(message));

function saveTrace() {
  fs.writeFileSync(`${folder}/trace.json`, JSON.stringify(trace));
  trace = emptyTrace();
}

process.env.LC_ALL = "en-us"; // pyright translates its messages
module.exports = { folder, pyright, saveTrace, spelt, start: () => require(pyright) };
if (require.main === module) {
  process.on("exit", saveTrace);
  require(pyright);
}
