// One run of pyright's command line, which leaves out the files in FOLDER/skipped.json and says in
// FOLDER/observed.json what a later run may leave out. It takes launch.cjs's arguments. Where
// pyright's internals are not as expected, it is a plain run that writes no such file.
"use strict";
const fs = require("fs");
const { folder, pyright, saveTrace, spelt, start } = require("./launch.cjs");
const {
  describeModules, findsCycles, isLibrary, isObserved, observeAll, pathOf,
} = require("./observe.cjs");

const skipped = new Set(JSON.parse(fs.readFileSync(`${folder}/skipped.json`, "utf8")));
let service;

function wrap({ AnalyzerService, SourceFile }) {
  if (AnalyzerService) {
    const { setCompletionCallback } = AnalyzerService.prototype;
    AnalyzerService.prototype.setCompletionCallback = function (callback) {
      service = this;
      setCompletionCallback.call(this, callback);
    };
  }
  if (SourceFile && skipped.size) {
    const { isCheckingRequired } = SourceFile.prototype;
    SourceFile.prototype.isCheckingRequired = function () {
      return isCheckingRequired.call(this) && !skipped.has(spelt(this.getUri().getFilePath()));
    };
  }
}

// The names of modules that, by coming or going, could change what a library imports.
function soughtBy(file) {
  return file.sourceFile.getImports().flatMap(({ importName, isImportFound }) => {
    return importName.split(".").slice(0, isImportFound ? 1 : undefined);
  });
}

// As `Observed` of resume.py.
function saveObserved() {
  const { program } = service.backgroundAnalysisProgram;
  if (findsCycles(service) || !(skipped.size || isObserved(program))) return;
  const libraries = program.getSourceFileInfoList().filter((f) => isLibrary(f) && !f.isTracked);
  const sought = [...new Set(libraries.flatMap(soughtBy))];
  const observed = { modules: describeModules(program), sought };
  fs.writeFileSync(`${folder}/observed.json`, JSON.stringify(observed));
}

function ifAsExpected(step) {
  try {
    step();
  } catch {}
}

ifAsExpected(() => observeAll(pyright, wrap));
process.on("exit", () => {
  ifAsExpected(saveObserved);
  saveTrace();
});
start();
