// Prints, as one line of JSON, what the project's Angular compiler finds in a tsconfig's program.
// `ngc` itself lists no files, and checks no template while TypeScript has an error. `ng build` does.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const tsconfig = process.argv[2];
const compiler = createRequire(tsconfig).resolve("@angular/compiler-cli");
const ng = await import(pathToFileURL(compiler));
const ts = createRequire(compiler)("typescript");

const { rootNames, options, errors } = ng.readConfiguration(tsconfig);
const host = ng.createCompilerHost({ options });
// Templates and styles.
const resources = new Set();
const readFile = host.readFile.bind(host);
host.readFile = (path) => (resources.add(path), readFile(path));
const program = ng.createProgram({ rootNames, options, host });

const found = [
  ...errors,
  ...program.getTsOptionDiagnostics(),
  ...program.getNgOptionDiagnostics(),
  ...program.getTsSyntacticDiagnostics(),
];
const stopped = found.some((each) => each.category === ts.DiagnosticCategory.Error);
if (!stopped) {
  found.push(...program.getTsSemanticDiagnostics(), ...program.getNgStructuralDiagnostics());
  found.push(...program.getNgSemanticDiagnostics());
}

function described({ file, componentFile, start, code, category, messageText }) {
  // A template that is put together from constants gets a made-up file name.
  const placed = file && existsSync(file.fileName);
  const { line, character } = placed ? ts.getLineAndCharacterOfPosition(file, start ?? 0) : { line: 0, character: 0 };
  const path = (placed ? file : componentFile)?.fileName ?? tsconfig;
  const message = ts.flattenDiagnosticMessageText(messageText, "\n");
  const severity = { [ts.DiagnosticCategory.Error]: 1, [ts.DiagnosticCategory.Warning]: 2 }[category] ?? 4;
  return { path, line: line + 1, column: character + 1, code, message, severity };
}

const sources = program.getTsProgram().getSourceFiles().map((file) => file.fileName);
const files = [...new Set([...sources, ...resources])].filter(existsSync);
console.log(JSON.stringify({ diagnostics: found.map(described), files, stopped }));
