// The benchmark page: what the detector costs on this device.

import { lastDownload } from "./installing.js";
import { settings, startDetector } from "./starting.js";
import { installWithProgress, showFailure, showStatus } from "./status_line.js";
import { element, inEachTongue, make, say } from "./words.js";

let report = null;
let isRunning = false;

const round = (value, digits) => Number(value.toFixed(digits));

/** Interpolated, as numpy's is. */
function percentile(values, share) {
  const sorted = values.toSorted((first, second) => first - second);
  const place = share * (sorted.length - 1);
  const below = sorted[Math.floor(place)];
  return below + (sorted[Math.ceil(place)] - below) * (place % 1);
}

function textOf(words) {
  const filler = settings.samples[0].text.split(" ");
  return Array.from({ length: words }, (_, index) => filler[index % filler.length]).join(" ");
}

async function milliseconds(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

async function measureLatencies(detector, runs) {
  const latencies = [];
  for (const words of settings.lengths) {
    const text = textOf(words);
    const times = [];
    await detector.call("detect", text);
    while (times.length < runs) {
      const done = (latencies.length + times.length / runs) / settings.lengths.length;
      showStatus("busy", () => say("benchmark.timing", { words }), done);
      times.push(await milliseconds(() => detector.call("detect", text)));
    }
    latencies.push({ words, p50_ms: round(percentile(times, 0.5), 1), p95_ms: round(percentile(times, 0.95), 1) });
  }
  return latencies;
}

async function measure(runs) {
  let detector;
  try {
    showStatus("busy", () => say("status.loading"));
    const coldStart = await milliseconds(async () => {
      detector = await startDetector();
      await detector.call("detect", textOf(settings.lengths[0]));
    });
    const latencies = await measureLatencies(detector, runs);
    const { heapBytes, threads, runtime } = await detector.call("footprint");
    const download = await lastDownload();
    return {
      format_version: 1,
      model_hash: settings.modelHash,
      runtime,
      threads,
      device: { browser: navigator.userAgent, cores: navigator.hardwareConcurrency },
      download_megabytes: round(download.bytes / 1e6, 1),
      download_seconds: round(download.seconds, 1),
      cold_start_seconds: round(coldStart / 1000, 2),
      heap_megabytes: round(heapBytes / 1e6, 0),
      runs,
      latencies,
    };
  } finally {
    detector?.stop();
  }
}

function row(name, ...values) {
  const heading = make("th", name);
  heading.scope = "row";
  return make("tr", heading, ...values.map((value) => make("td", value)));
}

function draw() {
  element("report").hidden = !report;
  if (!report) return;
  const time = (value) => say("benchmark.milliseconds", { value: Math.round(value) });
  element("costs").replaceChildren(
    row(say("benchmark.download"), say("benchmark.download_value", report)),
    row(say("benchmark.cold_start"), say("benchmark.cold_start_value", report)),
    row(say("benchmark.memory"), say("benchmark.memory_value", report)),
    row(say("benchmark.threads"), String(report.threads)),
  );
  element("latencies").replaceChildren(
    ...report.latencies.map((one) => row(say("editor.words", one), time(one.p50_ms), time(one.p95_ms))),
  );
}

async function run() {
  if (isRunning) return;
  isRunning = true;
  element("run").setAttribute("aria-disabled", true);
  try {
    await installed;
    report = await measure(Number(element("runs").value));
    const file = new Blob([JSON.stringify(report, null, 2) + "\n"], { type: "application/json" });
    element("save").href = URL.createObjectURL(file);
    showStatus("ready", () => say("benchmark.done"));
    draw();
  } catch (error) {
    showFailure(error);
  }
  isRunning = false;
  element("run").setAttribute("aria-disabled", false);
}

const installed = installWithProgress();
installed.then(() => showStatus("ready", () => say("benchmark.ready")), showFailure);
element("run").addEventListener("click", run);
inEachTongue(draw);
