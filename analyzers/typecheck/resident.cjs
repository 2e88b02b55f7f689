// Keeps pyright's command line alive after its report, and has it report again on request.
// It takes launch.cjs's arguments. Each line on stdin is a `Changes` of warm.py; each answer is
// report.json, trace.json and modules.json in the folder, then a line on stdout with the memory in
// use. Where pyright's internals are not as expected, it ends without an answer.
"use strict";
const fs = require("fs");
const path = require("path");
const readline = require("readline");
const { isProxy } = require("util").types;
const { folder, pyright, saveTrace, start } = require("./launch.cjs");

const IDLE_MS = 30 * 60 * 1000;
let printed = "";
let requests;
let idle;
let seesProtocols = false;
const asked = new WeakMap(); // by source file: the names that other modules have looked for in it
const runsToItsEnd = new WeakMap();
const ALL = Symbol("all names");

console.log = console.info = (text) => (printed += `${text}\n`);

// The bundle exports nothing, but its table of modules can be wrapped before they run.
const { modules } = require(path.join(path.dirname(pyright), "dist", "pyright-internal.js"));
for (const [id, define] of Object.entries(modules)) {
  modules[id] = function (module, ...rest) {
    define.call(this, module, ...rest);
    if (module.exports?.AnalyzerService) intercept(module.exports.AnalyzerService.prototype);
    if (module.exports?.SourceFile) observe(module.exports.SourceFile.prototype);
    if (module.exports?.assignModuleToProtocol) observeProtocols(module.exports);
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

// Other modules see a module's names only through this table; its own code uses its scope.
function observe(prototype) {
  const { getModuleSymbolTable, check } = prototype;
  const watched = new WeakMap();
  prototype.getModuleSymbolTable = function () {
    const table = getModuleSymbolTable.call(this);
    if (!asked.has(this)) asked.set(this, new Set());
    if (table && !watched.has(table)) watched.set(table, noting(table, asked.get(this)));
    return table && watched.get(table);
  };
  prototype.check = function (...args) {
    const result = check.apply(this, args);
    const evaluator = args.find((arg) => arg?.isAfterNodeReachable);
    runsToItsEnd.set(this, evaluator.isAfterNodeReachable(this.getParserOutput().parseTree));
    return result;
  };
}

function noting(table, names) {
  const get = (name) => (names.add(name), table.get(name));
  const has = (name) => (names.add(name), table.has(name));
  return new Proxy(table, {
    get(_, key) {
      if (key === "get" || key === "has") return key === "get" ? get : has;
      if (key === "size") return table.size;
      names.add(ALL);
      return table[key]?.bind?.(table);
    },
  });
}

// The file that gives a module for a protocol need not name the members that are compared.
function observeProtocols(exports) {
  const { assignModuleToProtocol } = exports;
  seesProtocols = true;
  exports.assignModuleToProtocol = (evaluator, protocol, module, ...rest) => {
    module.priv.fields.keys();
    return assignModuleToProtocol(evaluator, protocol, module, ...rest);
  };
}

function isObserved(program) {
  const sample = program.getSourceFileInfoList().find((file) => file.isTracked);
  return seesProtocols && isProxy(sample && program._lookUpImport(sample.uri)?.symbolTable);
}

// As `Module` of reach.py.
function describeModules(program) {
  const files = program.getSourceFileInfoList();
  const described = new Set(files.filter((file) => file.isTracked || !isLibrary(file)));
  const describe = ({ importedBy, sourceFile }) => {
    const names = asked.get(sourceFile) ?? new Set();
    return {
      importedBy: importedBy.map(pathOf),
      asked: names.has(ALL) ? null : [...names],
      runsToItsEnd: runsToItsEnd.get(sourceFile) ?? false,
    };
  };
  return Object.fromEntries([...withImporters(described)].map((f) => [pathOf(f), describe(f)]));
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
  // A cycle is reported in one of its files, which need not be the edited one.
  const findsCycles = service.getConfigOptions().diagnosticRuleSet.reportImportCycles !== "none";
  if (findsCycles) dirty.push(...files.filter((file) => file.isTracked));
  for (const file of dirty) file.sourceFile.markDirty();
  if (dirty.length) program._createNewEvaluator();
  if (moved.length) service.getImportResolver().invalidateCache();
  // Listing the files anew, pyright would take each library file that it never read for changed.
  program.markAllFilesDirty = () => {};
  service.scheduleReanalysis(moved.length > 0);
}

function withImporters(files) {
  const found = new Set(files);
  for (const file of found) file.importedBy.forEach((importer) => found.add(importer));
  return found;
}

function pathOf(file) {
  return file.uri.getFilePath();
}

function isLibrary(file) {
  return file.isThirdPartyImport || file.isTypeshedFile;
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
