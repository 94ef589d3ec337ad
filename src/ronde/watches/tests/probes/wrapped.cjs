// Runs as each node starts. If that is a test runner, it is asked for each test's result.
const { join } = require("path");

const report = process.env.RONDE_WRAPPED;
const json = `${report}.${process.pid}.json`;
const jest = ["--json", `--outputFile=${json}`, "--bail=0"];
const runners = [
  [/[/\\]vitest(\.mjs)?$/, ["--run", "--reporter=json", `--outputFile.json=${json}`]],
  [/[/\\]jest(\.js)?$/, ["--ci", ...jest]],
  [/[/\\]react-scripts[/\\]scripts[/\\]test\.js$/, ["--watchAll=false", ...jest]],
  [/[/\\]_?mocha(\.js)?$/, ["--reporter", join(__dirname, "mocha.cjs")]],
];

const [, options] = runners.find(([script]) => script.test(process.argv[1] || "")) || [];
if (report && options) {
  delete process.env.RONDE_WRAPPED; // a test may start a runner of its own
  const given = process.argv.splice(2);
  const replaced = /^(--reporter|-R)$/;
  const kept = given.filter(
    (word, at) =>
      !/^--(run|ci|json|watch|watchAll|reporter=.*)$/.test(word) &&
      !replaced.test(word) &&
      !replaced.test(given[at - 1] || ""),
  );
  process.argv.push(...kept, ...options);
}
