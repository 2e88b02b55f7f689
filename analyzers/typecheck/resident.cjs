// Keeps pyright's command line alive after its report, and has it report again on request.
// It takes launch.cjs's arguments. Each line on stdin is a `Changes` of warm.py; each answer is
// report.json and trace.json in the folder, then a line on stdout with the memory in use.
// Where pyright's internals are not as expected, it ends without an answer.
"use strict";
const fs = require("fs");
const path = require("path");
const readline = require("readline");
const { folder, pyright, saveTrace, start } = require("./launch.cjs");

const IDLE_MS = 30 * 60 * 1000;
let printed = "";
let requests;
let idle;

console.log = console.info = (text) => (printed += `${text}\n`);

// The bundle exports nothing, but its table of modules can be wrapped before they run.
const { modules } = require(path.join(path.dirname(pyright), "dist", "pyright-internal.js"));
for (const [id, define] of Object.entries(modules)) {
  modules[id] = function (module, ...rest) {
    define.call(this, module, ...rest);
    if (module.exports?.AnalyzerService) intercept(module.exports.AnalyzerService.prototype);
  };
}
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
  fs.writeFileSync(`${folder}/report.json`, printed);
  saveTrace();
  fs.writeSync(1, `${process.memoryUsage().rss}\n`);
  idle = setTimeout(() => process.exit(0), IDLE_MS);
  requests ??= readline.createInterface({ input: process.stdin }).on("line", (line) => {
    clearTimeout(idle);
    checkAgain(service, JSON.parse(line));
  });
}

function checkAgain(service, { bodies, edited, moved }) {
  const { program } = service.backgroundAnalysisProgram;
  const files = program.getSourceFileInfoList();
  const at = (paths) => files.filter((file) => paths.includes(file.uri.getFilePath()));
  const names = moved.map((name) => path.basename(name, ".py"));
  const stale = new Set([...at(edited), ...at(moved)]);
  if (moved.length) files.filter((file) => mayImport(file, names)).forEach((f) => stale.add(f));
  for (const file of stale) file.importedBy.forEach((importer) => stale.add(importer));
  // A cycle is reported in one of its files, which need not be the edited one.
  const findsCycles = service.getConfigOptions().diagnosticRuleSet.reportImportCycles !== "none";
  const others = findsCycles ? files.filter((file) => file.isTracked) : at(bodies);
  for (const file of [...stale, ...others]) file.sourceFile.markDirty();
  if (stale.size || others.length) program._createNewEvaluator();
  if (moved.length) service.getImportResolver().invalidateCache();
  service.scheduleReanalysis(moved.length > 0);
}

// Whether a module of one of these names, by coming or going, can change what the file imports.
function mayImport(file, names) {
  const imports = file.sourceFile.getImports();
  if (imports.some((found) => names.includes(found.importName.split(".")[0]))) return true;
  const isLibrary = file.isThirdPartyImport || file.isTypeshedFile;
  if (isLibrary && !file.isTracked && !file.imports.some((other) => other.isTracked)) {
    const missing = imports.filter((found) => !found.isImportFound);
    return missing.some((found) => found.importName.split(".").some((p) => names.includes(p)));
  }
  if (!fs.existsSync(file.uri.getFilePath())) return true;
  const text = fs.readFileSync(file.uri.getFilePath(), "utf8").normalize("NFKC");
  return /import[\s\\]*\*/.test(text) || names.some((name) => text.includes(name));
}
