// Keeps pyright's command line alive after its report, and has it report again on request.
// It takes launch.cjs's arguments. Each line on stdin is a `Changes` of warm.py; each answer is
// report.json, trace.json and modules.json in the folder, then a line on stdout with the memory in
// use. Where pyright's internals are not as expected, it ends without an answer.
"use strict";
const fs = require("fs");
const path = require("path");
const readline = require("readline");
const { folder, pyright, saveTrace, start } = require("./launch.cjs");
const {
  describeModules, findsCycles, isLibrary, isObserved, observeAll, pathOf, withImporters,
} = require("./observe.cjs");

const IDLE_MS = 30 * 60 * 1000;
let printed = "";
let requests;
let idle;

console.log = console.info = (text) => (printed += `${text}\n`);

observeAll(pyright, ({ AnalyzerService }) => AnalyzerService && intercept(AnalyzerService.prototype));
start();

function intercept(prototype) {
  const { setCompletionCallback } = prototype;
  prototype.setCompletionCallback = function (print) {
    setCompletionCallback.call(this, (results) => {
      if (results.reason === "tracking") return; // only says that a file has gone
      if (results.fatalErrorOccurred || results.configParseErrorOccurred) process.exit(2);
      printed = "";
      print(results);
      answer(this);
    });
  };
}

function answer(service) {
  const { program } = service.backgroundAnalysisProgram;
  if (!requests && !isObserved(program)) process.exit(2);
  fs.writeFileSync(`${folder}/modules.json`, JSON.stringify(describeModules(program)));
  fs.writeFileSync(`${folder}/report.json`, printed);
  saveTrace();
  fs.writeSync(1, `${process.memoryUsage().rss}\n`);
  idle = setTimeout(() => process.exit(0), IDLE_MS);
  requests ??= readline.createInterface({ input: process.stdin }).on("line", (line) => {
    clearTimeout(idle);
    checkAgain(service, JSON.parse(line));
  });
}

function checkAgain(service, { stale, moved }) {
  const { program } = service.backgroundAnalysisProgram;
  const files = program.getSourceFileInfoList();
  const at = (paths) => files.filter((file) => paths.has(pathOf(file)));
  const names = moved.map((name) => path.basename(name, ".py"));
  const users = moved.length ? files.filter((file) => mayImport(file, names)) : [];
  const dirty = [...at(new Set(stale)), ...withImporters([...at(new Set(moved)), ...users])];
  if (findsCycles(service)) dirty.push(...files.filter((file) => file.isTracked));
  for (const file of dirty) file.sourceFile.markDirty();
  if (dirty.length) program._createNewEvaluator();
  if (moved.length) service.getImportResolver().invalidateCache();
  // Listing the files anew, pyright would take each library file that it never read for changed.
  program.markAllFilesDirty = () => {};
  service.scheduleReanalysis(moved.length > 0);
}

// Whether a module of one of these names, by coming or going, can change what the file imports.
function mayImport(file, names) {
  const imports = file.sourceFile.getImports();
  if (imports.some((found) => names.includes(found.importName.split(".")[0]))) return true;
  if (isLibrary(file) && !file.isTracked && !file.imports.some((other) => other.isTracked)) {
    const missing = imports.filter((found) => !found.isImportFound);
    return missing.some((found) => found.importName.split(".").some((p) => names.includes(p)));
  }
  if (!fs.existsSync(pathOf(file))) return true;
  const untraced = Buffer.from(pathOf(file)); // launch.cjs notes only paths that are strings
  const text = fs.readFileSync(untraced, "utf8").normalize("NFKC");
  // A wildcard reaches a submodule only through an `__all__` that names it.
  return text.split(/\P{ID_Continue}+/u).some((word) => names.includes(word));
}
