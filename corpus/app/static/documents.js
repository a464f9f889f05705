// The text of a file that the visitor opens. It runs in a worker of its own, which the page can stop.

import { Failure } from "./failure.js";

const MAX_BYTES = 50e6;
const MAX_PAGES = 500;
const EXPONENT = /^[-−+]?\d/;

/** The `text` of a plain, Markdown, HTML, Word or PDF file, and whether it `isPdf`. */
export async function readDocument(file) {
  if (file.size > MAX_BYTES) throw new Failure("file_too_large");
  try {
    const bytes = new Uint8Array(await file.arrayBuffer());
    const start = String.fromCharCode(...bytes.subarray(0, 1024));
    const isPdf = start.trimStart().startsWith("%PDF-") || /\.pdf$/i.test(file.name);
    const text = isPdf ? await pdfText(bytes) : await otherText(bytes, start, file.name);
    if (!text.trim()) throw new Failure(isPdf ? "file_scan" : "file_empty");
    return { text, isPdf };
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new Failure(error.name === "PasswordException" ? "file_locked" : "file_damaged", error.message);
  }
}

async function otherText(bytes, start, name) {
  if (start.startsWith("\xd0\xcf\x11\xe0")) throw new Failure(/\.docx$/i.test(name) ? "file_locked" : "file_kind");
  if (/\.docx$/i.test(name)) return docxText(bytes);
  if (/^(PK\x03\x04|\x89PNG|\xff\xd8\xff|GIF8|\s*\{\\rtf)/.test(start)) throw new Failure("file_kind");
  const text = decoded(bytes, start);
  if (!/\.x?html?$/i.test(name)) return text;
  // The canonical form is idempotent, so the page can show words instead of tags and get the same answer.
  const { canonical } = await import("./text/form.js");
  return canonical(text);
}

function decoded(bytes, start) {
  const encoding = { "\xff\xfe": "utf-16le", "\xfe\xff": "utf-16be" }[start.slice(0, 2)] ?? "utf-8";
  if (encoding === "utf-8" && start.includes("\0")) throw new Failure("file_kind");
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Failure("file_encoding");
  }
}

/** As `docx_text` in corpus/sources/files/word_processed.py, which uses the Python edition of mammoth. */
async function docxText(bytes) {
  await import("./lib/mammoth.browser.js");
  let text;
  function transformDocument(document) {
    text = elementText(document);
    return { ...document, children: [] };
  }
  await self.mammoth.convertToHtml({ arrayBuffer: bytes.buffer }, { transformDocument, includeEmbeddedStyleMap: false });
  return text.replace(/\n{3,}/g, "\n\n").trimEnd();
}

function elementText(element) {
  if (element.type === "text") return element.value;
  if (element.type === "tab") return "\t";
  if (element.type === "break") return "\n";
  let text = "";
  for (const child of element.children ?? []) {
    const part = elementText(child);
    const isExponent = child.verticalAlignment === "superscript" && EXPONENT.test(part);
    if (isExponent && !/\^[-−+]?\d*$/.test(text.slice(-20))) text += "^";
    text += part;
  }
  return element.type === "paragraph" ? text + "\n\n" : text;
}

async function pdfText(data) {
  const pdfjs = await import("./lib/pdf.min.mjs");
  pdfjs.GlobalWorkerOptions.workerPort = new Worker(new URL("lib/pdf.worker.min.mjs", import.meta.url), {
    type: "module",
  });
  const document = await pdfjs.getDocument({ data, useWorkerFetch: false, verbosity: 0 }).promise;
  if (document.numPages > MAX_PAGES) throw new Failure("file_too_large");
  const pages = [];
  for (let number = 1; number <= document.numPages; number++) {
    const page = await document.getPage(number);
    const { items } = await page.getTextContent({ disableNormalization: true });
    pages.push(items.map((item) => item.str + (item.hasEOL ? "\n" : "")).join(""));
  }
  if (2 * pages.filter((page) => !page.trim()).length > pages.length) throw new Failure("file_scan");
  return pages.join("\n\n");
}
