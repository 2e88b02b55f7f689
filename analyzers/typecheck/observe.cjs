// Watches pyright from inside, to learn which names each module takes from the others.
"use strict";
const path = require("path");
const { isProxy } = require("util").types;
const { spelt } = require("./launch.cjs");

let seesProtocols = false;
const asked = new WeakMap(); // by source file: the names that other modules have looked for in it
const runsToItsEnd = new WeakMap();
const ALL = Symbol("all names");

// The bundle exports nothing, but its table of modules can be wrapped before they run.
// `wrap` gets the exports of each.
function observeAll(pyright, wrap) {
  const { modules } = require(path.join(path.dirname(pyright), "dist", "pyright-internal.js"));
  for (const [id, define] of Object.entries(modules)) {
    modules[id] = function (module, ...rest) {
      define.call(this, module, ...rest);
      if (module.exports?.SourceFile) observe(module.exports.SourceFile.prototype);
      if (module.exports?.assignModuleToProtocol) observeProtocols(module.exports);
      wrap(module.exports ?? {});
    };
  }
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

// A cycle is reported in one of its files, which need not be the edited one.
function findsCycles(service) {
  return service.getConfigOptions().diagnosticRuleSet.reportImportCycles !== "none";
}

function withImporters(files) {
  const found = new Set(files);
  for (const file of found) file.importedBy.forEach((importer) => found.add(importer));
  return found;
}

function pathOf(file) {
  return spelt(file.uri.getFilePath());
}

function isLibrary(file) {
  return file.isThirdPartyImport || file.isTypeshedFile;
}

module.exports = {
  describeModules, findsCycles, isLibrary, isObserved, observeAll, pathOf, withImporters,
};
