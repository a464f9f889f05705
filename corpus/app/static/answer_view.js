// The answer, and the facts about the detector that gave it.

import { settings } from "./starting.js";
import { element, inEachTongue, make, say, tongue } from "./words.js";

let shown = null;

/** Shows a detection, or with null the list of possible answers. */
export function showAnswer(detection) {
  shown = detection;
  drawAnswer();
}

function drawAnswer() {
  element("answer").hidden = !shown;
  element("no-answer").hidden = Boolean(shown);
  if (!shown) return;
  element("answer").dataset.decision = shown.decision;
  element("headline").textContent = say(`answers.${shown.decision}.headline`);
  element("meaning").textContent = say(`answers.${shown.decision}.meaning`);
  element("claim").replaceChildren(...shown.claim[tongue()].map((point) => make("li", point)));
  const isJudged = shown.decision !== "unsupported";
  element("claim-title").textContent = say(isJudged ? "answer.covers" : "answer.why");
  // Both speak of a score, and a text that is not judged shows none.
  element("caution").hidden = !isJudged;
  element("scale").hidden = !isJudged;
  element("marked").hidden = !shown.marked?.length;
  element("marked-list").replaceChildren(...(shown.marked ?? []).map((sentence) => make("li", sentence)));
  fillList("figures", {
    "answer.language": say(`languages.${shown.language}`),
    "answer.length": say("editor.words", { words: shown.words }),
    "answer.kind": isJudged && shown.kind?.replaceAll("_", " "),
    "answer.score": isJudged && shown.score.toFixed(2),
    "answer.threshold": isJudged && shown.threshold.toFixed(2),
    "about.version": shown.version,
  });
}

function drawAbout() {
  const ranges = settings.supported.map(({ language, from, to }) => {
    const range = say(to === null ? "about.from" : "about.between", { from, to });
    return make("span", `${say(`languages.${language}`)}: ${range}`);
  });
  fillList("about", {
    "about.range": make("div", ...ranges),
    "about.calibration": say("about.humans", { humans: settings.humans }),
    "about.version": settings.version,
  });
}

function fillList(id, entries) {
  const rows = Object.entries(entries).filter(([, value]) => value);
  element(id).replaceChildren(...rows.map(([key, value]) => make("div", make("dt", say(key)), make("dd", value))));
}

inEachTongue(drawAnswer);
inEachTongue(drawAbout);
