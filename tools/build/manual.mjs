// Turns docs/ into static HTML: `node tools/build/manual.mjs FOLDER`. The lists of docs/README.md give the navigation.

import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { fileURLToPath } from "node:url";
import { Marked, Renderer } from "marked";

/** @typedef {{ title: string, source: string }} Entry A link to a page, by its path in the repository. */
/** @typedef {{ depth: number, id: string, html: string }} Heading */

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const HOME = "docs/README.md";
/** @type {Record<string, string>} */
const RENAMED = {
  [HOME]: "index.html",
  "CHANGELOG.md": "changelog.html",
  "public/examples/README.md": "examples.html",
};
const POLICY = "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'";
const [, , folder] = process.argv;

/** @param {string} source */
const read = (source) => readFileSync(join(ROOT, source), "utf8");

/** @param {string} html */
const withoutTags = (html) => html.replace(/<[^>]*>/g, "");

/**
 * As GitHub names a heading, so that one link works there and here.
 * @param {string} html
 */
const slug = (html) =>
  withoutTags(html)
    .toLowerCase()
    .replace(/&[^;]+;|[^\p{L}\p{N} _-]/gu, "")
    .replaceAll(" ", "-");

/**
 * Where a file of the repository lies in the manual.
 * @param {string} source
 */
function placeOf(source) {
  if (source in RENAMED) return RENAMED[source];
  return source.startsWith("docs/")
    ? source.slice("docs/".length).replace(/\.md$/, ".html")
    : `files/${posix.basename(source)}`;
}

/**
 * @param {string} page
 * @param {string} place Relative to the manual.
 */
const addressFrom = (page, place) =>
  posix.relative(posix.dirname(`/site/manual/${placeOf(page)}`), `/site/manual/${place}`);

/** @param {string} place */
function destination(place) {
  mkdirSync(dirname(join(folder, place)), { recursive: true });
  return join(folder, place);
}

/** Each heading of the home page, with the page that each item of its list links to first. */
function readContents() {
  /** @type {{ title: string, entries: Entry[] }[]} */
  const parts = [];
  for (const token of new Marked().lexer(read(HOME))) {
    if (token.type === "heading" && token.depth === 2) parts.push({ title: token.text, entries: [] });
    for (const item of token.type === "list" ? token.items : []) {
      const { text, href } = item.tokens[0].tokens[0];
      parts.at(-1)?.entries.push({ title: text, source: posix.join("docs", href) });
    }
  }
  return parts;
}

const CONTENTS = readContents();
const PAGES = [HOME, ...CONTENTS.flatMap(({ entries }) => entries.map(({ source }) => source))];

/**
 * Rewrites a link for the site. A picture or a script that it leads to is copied into the manual.
 * @param {string} page
 * @param {string} href
 */
function relink(page, href) {
  if (/^(https?:|#)/.test(href)) return href;
  const [path, anchor] = href.split("#");
  const source = posix.join(posix.dirname(page), path);
  if (!source.endsWith(".md")) copyFileSync(join(ROOT, source), destination(placeOf(source)));
  else if (!PAGES.includes(source))
    throw new Error(`${page} links to ${source}, which ${HOME} does not list`);
  return addressFrom(page, placeOf(source)) + (anchor ? `#${anchor}` : "");
}

/** @param {string} page */
function render(page) {
  /** @type {Heading[]} */
  const headings = [];
  const marked = new Marked({
    walkTokens(token) {
      if (token.type === "link" || token.type === "image") token.href = relink(page, token.href);
    },
    renderer: {
      heading({ tokens, depth }) {
        const html = this.parser.parseInline(tokens);
        const id = slug(html);
        if (headings.some((other) => other.id === id))
          throw new Error(`${page} has two headings named ${id}`);
        headings.push({ depth, id, html });
        return `<h${depth} id="${id}">${html}</h${depth}>\n`;
      },
      // What scrolls sideways on a phone must take the keyboard's focus.
      table(token) {
        return `<div class="table" tabindex="0">${Renderer.prototype.table.call(this, token)}</div>\n`;
      },
      code(token) {
        return Renderer.prototype.code.call(this, token).replace("<pre>", '<pre tabindex="0">');
      },
    },
  });
  return { body: marked.parse(read(page), { async: false }), headings };
}

/**
 * @param {string} page
 * @param {Heading[]} headings
 */
function navigation(page, headings) {
  const sections = headings
    .filter(({ depth }) => depth === 2)
    .map(({ id, html }) => `<li><a href="#${id}">${html}</a></li>`);
  /** @param {Entry} entry */
  const item = ({ title, source }) => {
    const address = addressFrom(page, placeOf(source));
    if (source !== page) return `<li><a href="${address}">${title}</a></li>`;
    const own = sections.length > 0 ? `<ul>${sections.join("")}</ul>` : "";
    return `<li><a href="${address}" aria-current="page">${title}</a>${own}</li>`;
  };
  return CONTENTS.map(({ title, entries }) => `<p>${title}</p><ul>${entries.map(item).join("")}</ul>`).join(
    "\n",
  );
}

/** @param {string} page */
function wholePage(page) {
  const { body, headings } = render(page);
  /** @param {string} place */
  const to = (place) => addressFrom(page, place);
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>${withoutTags(headings[0].html)}${page === HOME ? "" : " · Episcope"}</title>
<link rel="icon" href="${to("../icon.svg")}">
<link rel="stylesheet" href="${to("manual.css")}">
</head>
<body>
<header>
<a class="home" href="${to("index.html")}"><img src="${to("../icon.svg")}" alt="" width="20" height="20">Manual</a>
<a class="to-contents" href="#manual-contents">Contents</a>
<a href="${to("../index.html")}">Open Episcope</a>
</header>
<main>
${body}</main>
<nav id="manual-contents" aria-label="Contents">
${navigation(page, headings)}
</nav>
</body>
</html>
`;
}

for (const page of PAGES) writeFileSync(destination(placeOf(page)), wholePage(page));
copyFileSync(join(ROOT, "public/manual/manual.css"), destination("manual.css"));
