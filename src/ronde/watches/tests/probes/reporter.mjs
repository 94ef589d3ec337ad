// A reporter for `node --test`. Node's own JUnit reporter doesn't say which file a test is in.
import { relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const line = (...fields) => JSON.stringify(fields) + "\n";

export default async function* report(events) {
  const titles = new Map();
  const errors = new Map();
  const seen = new Map();
  const numbered = (name) => {
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return seen.get(name) > 1 ? `${name} (${seen.get(name)})` : name;
  };
  yield line("begun");
  for await (const { type, data } of events) {
    if (!data?.file) continue;
    const path = data.file.startsWith("file:") ? fileURLToPath(data.file) : resolve(data.file);
    const file = relative(".", path);
    if (type === "test:stderr") {
      errors.set(file, ((errors.get(file) ?? "") + data.message + "\n").slice(-6000));
    } else if (type === "test:start") {
      titles.set(file, [...(titles.get(file) ?? []).slice(0, data.nesting), data.name]);
    } else if (type === "test:pass" || type === "test:fail") {
      const parents = (titles.get(file) ?? []).slice(0, data.nesting);
      const name = `${file}::${[...parents, data.name].join(" > ")}`;
      const error = data.details?.error;
      const cause = error?.cause ?? error;
      const failure = [
        String(cause?.message ?? cause),
        `${cause?.stack ?? ""}\n${path}:${data.line}`,
      ];
      if (data.nesting === 0 && resolve(data.name) === path) {
        const said = errors.get(file)?.replace(/\n+/g, "\n") ?? failure[0];
        if (error) yield line("broken", `${file}::`, said, said);
      } else if (data.details?.type === "suite") {
        const own = error && error.failureType !== "subtestsFailed";
        if (own) yield line("broken", `${name} > `, ...failure);
      } else if (data.skip !== undefined || data.todo !== undefined) {
        yield line("skipped", numbered(name));
      } else {
        yield line(error ? "failed" : "passed", numbered(name), ...(error ? failure : []));
      }
    }
  }
  yield line("finished");
}
