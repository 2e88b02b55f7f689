// Runs in the project: TypeScript checks each offered import, and lists what the entries export.
const fs = require("node:fs");
const path = require("node:path");

const ts = require(require.resolve("typescript", { paths: [process.cwd()] }));
const task = JSON.parse(fs.readFileSync(0, "utf8"));
const manifest = JSON.parse(fs.readFileSync(`node_modules/${task.package}/package.json`, "utf8"));
const subpaths = Object.keys(manifest.exports ?? {}).filter((key) => /^\.\/[^*]*$/.test(key));
const entries = [task.package, ...subpaths.map((key) => task.package + key.slice(1))];

const texts = new Map();
const add = (text) => {
  const name = path.resolve(`offer${texts.size}.mts`);
  texts.set(name, text);
  return name;
};
const offers = task.offers.map((offer) => [offer, add(offer.import)]);
const wholes = entries.map((entry) => [entry, add(`import * as all from "${entry}";`)]);

const options = {
  module: ts.ModuleKind.ESNext,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  target: ts.ScriptTarget.ESNext,
  verbatimModuleSyntax: true, // a type that is imported as a value is then an error
  skipLibCheck: true,
  strict: true,
  types: [],
};
const host = ts.createCompilerHost(options);
const readFile = host.readFile;
host.readFile = (name) => texts.get(name) ?? readFile(name);
const program = ts.createProgram([...texts.keys()], options, host);
const checker = program.getTypeChecker();
const source = (name) => program.getSourceFile(name);
const resolved = (symbol) =>
  symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;

const parametersOf = (node) => node.parameters.map((each) => each.name.getText?.()).join();
function writtenParameters(text) {
  const file = ts.createSourceFile("x.d.ts", text, ts.ScriptTarget.ESNext, true);
  return file.statements.filter(ts.isFunctionDeclaration).map(parametersOf).join(";");
}

const result = { broken: [], different: [], compared: 0, documented: [] };
for (const [offer, name] of offers) {
  const file = source(name);
  const [fault] = [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)];
  if (fault) {
    result.broken.push(`${offer.import} ${ts.flattenDiagnosticMessageText(fault.messageText, " ")}`);
  } else if (offer.signatures[""]) {
    const clause = file.statements[0].importClause;
    const symbol = resolved(checker.getSymbolAtLocation(clause.name ?? clause.namedBindings.elements[0].name));
    const real = symbol.declarations.filter(ts.isFunctionDeclaration).map(parametersOf).join(";");
    const bare = (text) => text.replace(/\/\*[^]*?\*\/|\/\/.*|\s/g, "");
    result.compared += 1;
    if (bare(real) !== bare(writtenParameters(offer.signatures[""]))) {
      result.different.push(`${offer.module}.${offer.name}: ${real}`);
    }
  }
}
for (const [entry, name] of wholes) {
  const module = checker.getSymbolAtLocation(source(name).statements[0].moduleSpecifier);
  for (const symbol of module ? checker.getExportsOfModule(module) : []) {
    if (!["default", "export=", "prototype"].includes(symbol.name) && resolved(symbol).declarations) {
      result.documented.push([entry, symbol.name]);
    }
  }
}
console.log(JSON.stringify(result));
