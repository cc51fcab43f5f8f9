// The page API still answers as tools/fixtures/record_json.mjs recorded it, apart from added fields.

import assert from "node:assert/strict";
import { test } from "node:test";
import { PAGE_CASES, pageReplies } from "../../tools/fixtures/recorded_cases.mjs";
import { fixture, readJson, useSite } from "./support.mjs";

const visit = useSite();
const RECORDS = readJson(fixture("recorded/page.json"));

/** WebAssembly computes the same on every machine, so numbers must be equal. */
function differences(now, recorded, path) {
  const unless = (same) => (same ? [] : [`${path}: ${JSON.stringify(now)}, was ${JSON.stringify(recorded)}`]);
  if (recorded === null || typeof recorded !== "object") return unless(now === recorded);
  if (recorded.$start) return unless(`${now}`.startsWith(recorded.$start));
  if (recorded.$type) return unless(typeof now === recorded.$type);
  const { $length = Array.isArray(recorded) ? recorded.length : undefined, ...parts } = recorded;
  const length = Array.isArray(now) ? now.length : undefined;
  if (now === null || typeof now !== "object" || length !== $length) return unless(false);
  return Object.entries(parts).flatMap(([key, part]) => differences(now[key], part, `${path}.${key}`));
}

for (const [name, recorded] of PAGE_CASES) {
  test(`the page answers as recorded: ${name}`, async () => {
    const replies = await pageReplies(
      (address) => visit({ reducedMotion: "reduce" }, undefined, address),
      recorded,
    );
    const expected = RECORDS.filter((record) => record.name === name);
    assert.equal(replies.length, expected.length);
    const found = expected.flatMap(({ reply }, index) => {
      const { json, rejected } = replies[index];
      const path = `${index} ${reply.method}`;
      return rejected && !reply.rejected
        ? `${path}: ${rejected}`
        : differences(json ?? rejected, reply.json ?? reply.rejected, path);
    });
    assert.deepEqual(found, []);
  });
}
