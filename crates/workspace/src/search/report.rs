//! Searches as the JSON of `episcope stress` and `episcope.stress`, whose fields may be added but never renamed, and as
//! exhibits.

use episcope_core::question::Asked;
use episcope_core::search::{Estimate, Failure};
use episcope_core::text::stem;
use episcope_figures::suite::Content;
use episcope_figures::table::{Cell, Table};
use episcope_studies::search::{self, Shown};
use serde_json::{Map, Value, json};

use crate::{Exhibit, Outcome, Result, Workspace};

pub(super) struct Entry {
    /// Its path.
    pub policy: String,
    pub trial: Map<String, Value>,
    pub seconds: f64,
    pub shown: Shown,
}

/// What one search of all the ticked policies gave.
#[derive(Default)]
pub struct Searched {
    pub(super) entries: Vec<Entry>,
    /// Its warnings and problems. It has no results.
    pub outcome: Outcome,
    /// Whether the JSON holds the files that reproduce the failures.
    pub(super) exports: bool,
}

fn estimate(estimate: &Estimate) -> [(String, Value); 4] {
    let Estimate { probability, ci95: (low, high), relative_error, is_plain, .. } = *estimate;
    let fields = [
        ("method", json!(if is_plain { "plain" } else { "splitting" })),
        ("probability", json!(probability)),
        ("ci95", json!([probability.map(|_| low), high])),
        ("standard_error", json!(probability.map(|probability| probability * relative_error))),
    ];
    fields.map(|(name, value)| (name.into(), value))
}

/// As much of an entry of `searches` as a link holds.
pub fn search_json(shown: &Shown) -> Value {
    let search = &shown.search;
    let failure = |(id, own): (usize, &Failure)| {
        json!({
            "id": id,
            "ending": own.ending,
            "step": own.steps,
            "return": own.total_return,
            "saved_until": own.saved_until,
            "distance": own.distance,
        })
    };
    let point = |(size, own): &(f64, Estimate)| {
        Value::Object([("size".into(), json!(size))].into_iter().chain(estimate(own)).collect())
    };
    let points = Value::from_iter(search.curve.iter().map(point));
    let mut fields = json!({
        "policy": shown.name,
        "env": search.env,
        "episodes": search.episodes,
        "text": Vec::from_iter([shown.sentence()].into_iter().chain(shown.caveat())).join(" "),
        "endings": Map::from_iter(search.endings.iter().map(|(ending, share)| (ending.clone(), json!(share)))),
        "failures": Value::from_iter(search.failures.iter().enumerate().map(failure)),
        "curve": (!search.curve.is_empty()).then(|| json!({ "of": search.curve_of, "points": points })),
    });
    estimate(&search.estimate).into_iter().for_each(|(name, value)| fields[name] = value);
    fields
}

impl Searched {
    /// Fails if nothing could be searched.
    pub fn check(self) -> Result<Self> {
        if self.entries.is_empty() { self.outcome.check().map(|_| Self::default()) } else { Ok(self) }
    }

    pub fn shown(&self) -> Vec<Shown> {
        self.entries.iter().map(|entry| entry.shown.clone()).collect()
    }

    /// The name and the text of the file that reproduces a failure.
    fn file(&self, entry: usize, id: usize) -> Result<(String, String)> {
        let Entry { policy, shown, .. } = &self.entries[entry];
        let (ending, text) = search::export(&shown.search, &shown.search.failures[id])?;
        let name = stem(policy).replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let place = if self.entries.len() > 1 { format!("{entry}_") } else { String::new() };
        Ok((format!("failure_{place}{name:.60}_{id}.{ending}"), text))
    }

    pub fn files(&self) -> Result<Vec<(String, String)>> {
        let ids =
            |(entry, own): (usize, &Entry)| (0..own.shown.search.failures.len()).map(move |id| (entry, id));
        self.entries.iter().enumerate().flat_map(ids).map(|(entry, id)| self.file(entry, id)).collect()
    }

    pub fn json(&self) -> Value {
        let entry = |(index, Entry { policy, trial, seconds, shown }): (usize, &Entry)| {
            let mut fields = search_json(shown);
            (fields["policy"], fields["trial"], fields["seconds"]) =
                (json!(policy), json!(trial), json!(seconds));
            for id in (0..shown.search.failures.len()).filter(|_| self.exports) {
                let file = self.file(index, id).map(|(file, text)| json!({ "file": file, "text": text }));
                fields["failures"][id]["export"] = file.unwrap_or_default();
            }
            fields
        };
        let questions =
            self.outcome.questions().into_iter().map(|(path, question)| json!(Asked::new(path, question)));
        json!({
            "searches": Value::from_iter(self.entries.iter().enumerate().map(entry)),
            "questions": Value::from_iter(questions),
            "warnings": self.outcome.warnings,
            "errors": self.outcome.errors(),
        })
    }
}

impl Workspace {
    pub(crate) fn exhibits_of_searches(&self) -> Vec<Exhibit> {
        let (all, mut rows) = (self.shown_searches(), Vec::new());
        let mut sentences = search::comparisons(&all);
        for shown in &all {
            let parts = [Some(shown.sentence()), shown.caveat(), Some(format!("({})", shown.conditions()))];
            sentences.push(Vec::from_iter(parts.into_iter().flatten()).join(" "));
            let name = format!("{} on {}", shown.name, episcope_envs::label(&shown.search.env));
            rows.extend(shown.search.endings.iter().map(|(ending, share)| {
                vec![Cell::Text(name.clone()), Cell::Text(ending.clone()), Cell::Number(100.0 * share, 0)]
            }));
        }
        let ways =
            Table { header: ["Policy", "Ending", "Share of failures (%)"].map(Into::into).into(), rows };
        let curves = search::curves(&all);
        let exhibits = [
            (!all.is_empty())
                .then(|| Exhibit::new("failures", "Rare failures", "", Content::Sentences(sentences))),
            (!ways.rows.is_empty())
                .then(|| Exhibit::new("ways-of-failing", "Rare failures", "", Content::Table(ways))),
            (!curves.is_empty())
                .then(|| Exhibit::new("robustness", "Robustness curve", "", Content::Figures(curves))),
        ];
        exhibits.into_iter().flatten().collect()
    }
}
