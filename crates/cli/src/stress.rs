//! `episcope stress`: the search for rare failures.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use episcope_core::search::Estimate;
use episcope_core::text::brief;
use episcope_studies::search::{Shown, comparisons, share};
use episcope_workspace::{LinkContents, Searched, Workspace};

use crate::arguments::Arguments;
use crate::destination::{Destination, WORKSPACE_FILE, check_writable, written_in};
use crate::inputs::{self, Policies};
use crate::{output, questions, suite};

pub async fn run(workspace: &Workspace, arguments: &Arguments) -> Result<bool> {
    let Policies { inputs, options, warnings, .. } = inputs::open_policies(workspace, arguments).await?;
    // Before the search, so that a bad path costs no time.
    let save = Destination::check(WORKSPACE_FILE, arguments, &inputs.paths)?;
    if let Some(folder) = arguments.file("out") {
        let made = std::fs::create_dir_all(folder).map_err(Into::into).and_then(|()| check_writable(folder));
        made.with_context(|| format!("--out cannot write to the folder {}", folder.display()))?;
    }
    let mut searched = if workspace.has_selected_policy() {
        workspace.search_with(&options).await?
    } else {
        Searched::default()
    };
    searched.outcome.warnings.splice(..0, warnings);
    let (shown, mut errors) = (searched.shown(), [inputs.errors.clone(), searched.outcome.errors()].concat());
    if let Some((own, failure)) = shown.iter().find_map(|own| Some((own, own.search.failures.first()?))) {
        workspace.play_failure(own, &failure.ending).await?;
    }

    // A failure to write must not cost the answer.
    let mut written = Vec::from_iter(arguments.file("out").map(|folder| write_failures(&searched, folder)));
    if let Some(save) = save.filter(|_| !shown.is_empty()) {
        written.push(
            save.save(workspace, &inputs.origins, errors.is_empty() && searched.outcome.problems.is_empty())
                .await,
        );
    }
    errors.extend(written.into_iter().filter_map(|written| Some(format!("{:#}", written.err()?))));
    output::print_problems(&searched.outcome.warnings, &errors);
    searched.outcome.questions().into_iter().for_each(|(path, question)| questions::print(path, question));
    let mut link = None;
    if let Some(site) = arguments.site().filter(|_| !shown.is_empty()) {
        let with_failure = LinkContents { episode: true, ..LinkContents::default() };
        link = Some(match inputs.origins.link_with(workspace, &site, with_failure).await {
            Ok(link) => link,
            // The steps of a long failure may not fit.
            Err(_) => inputs.origins.link(workspace, &site).await?,
        });
    }
    if arguments.has("json") {
        let mut report = searched.json();
        report["errors"] = errors.clone().into();
        link.into_iter().for_each(|link| report["link"] = link.into());
        output::print_json(&report)?;
    } else {
        shown.iter().try_for_each(print)?;
        let mut lines = comparisons(&shown).into_iter().chain(link);
        lines.try_for_each(|line| writeln!(std::io::stdout(), "{}", suite::safe(&line)))?;
    }
    Ok(errors.is_empty() && searched.outcome.problems.is_empty())
}

/// The same search writes the same files again, but nothing else is replaced.
fn write_failures(searched: &Searched, folder: &std::path::Path) -> Result<()> {
    let files = Vec::from_iter(searched.files()?.into_iter().map(|(name, text)| (folder.join(name), text)));
    for (path, text) in &files {
        let is_free = !path.exists() || std::fs::read_to_string(path).is_ok_and(|old| old == *text);
        ensure!(is_free, "{} is there already; name another folder", path.display());
    }
    for (path, text) in &files {
        let written = written_in(folder, &|sink| Ok(sink.write_all(text.as_bytes())?));
        written
            .and_then(|file| Ok(file.persist(path)?))
            .with_context(|| format!("cannot write {}", path.display()))?;
        tell!("wrote {}", path.display());
    }
    Ok(())
}

pub fn print(shown: &Shown) -> Result<()> {
    let (search, mut out) = (&shown.search, std::io::stdout());
    for line in [Some(shown.sentence()), shown.caveat(), Some(shown.conditions())].into_iter().flatten() {
        writeln!(out, "{}", suite::safe(&line))?;
    }
    let row = |(ending, own_share): &(String, f64)| {
        let failure = search.failures.iter().find(|failure| failure.ending == *ending);
        let cells = [
            Some(ending.escape_debug().to_string()),
            Some(share(*own_share)),
            failure.map(|own| own.steps.to_string()),
            failure.and_then(|own| own.saved_until).map(|step| step.to_string()),
        ];
        cells.map(|cell| cell.unwrap_or_else(|| "-".into())).into()
    };
    if !search.endings.is_empty() {
        writeln!(out)?;
        output::print_table(
            &["ending", "share", "steps of the likeliest", "last chance"],
            search.endings.iter().map(row),
            1,
        )?;
    }
    let point = |(size, Estimate { probability, ci95: (low, high), .. }): &(f64, Estimate)| match probability
    {
        Some(probability) => {
            vec![brief(*size), format!("{probability:.1e}"), format!("{low:.1e} to {high:.1e}")]
        }
        None => vec![brief(*size), "none found".into(), format!("below about {high:.1e}")],
    };
    if !search.curve.is_empty() {
        writeln!(out)?;
        output::print_table(&[&search.curve_of, "probability", "95% CI"], search.curve.iter().map(point), 0)?;
    }
    Ok(writeln!(out)?)
}
