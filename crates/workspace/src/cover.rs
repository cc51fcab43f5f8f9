//! The title and the note that go with a link, a workspace file or a report.

use episcope_core::setting::{Flag, SettingValues};

use crate::{Options, Result, Workspace};

pub const TITLE: &str = "title";
pub const NOTE: &str = "note";
pub const MOST_TITLE_LETTERS: usize = 200;
pub const MOST_NOTE_LETTERS: usize = 20_000;

pub(crate) const COVER_FLAGS: &[Flag] = &[
    Flag::new(TITLE, "TEXT", "A title for the link, workspace or report"),
    Flag::new(NOTE, "TEXT", "A note that is shown under it"),
];

impl Workspace {
    pub fn title(&self) -> Option<String> {
        self.viewed::<String>(TITLE).filter(|title| !title.trim().is_empty())
    }

    pub fn note(&self) -> Option<String> {
        self.viewed::<String>(NOTE).filter(|note| !note.trim().is_empty())
    }

    /// What is left out stays as it is.
    pub fn set_cover(&self, options: &Options) -> Result<()> {
        for (name, most) in [(TITLE, MOST_TITLE_LETTERS), (NOTE, MOST_NOTE_LETTERS)] {
            if options.text(name).is_some_and(|text| text.chars().count() > most) {
                return Err(format!("The option '{name}' may have at most {most} characters.").into());
            }
        }
        options.given(COVER_FLAGS).for_each(|(name, text)| self.set_view(name, text));
        Ok(())
    }

    /// What the user wrote is not lost to the settings of a workspace that is opened beside theirs.
    pub(crate) fn with_own_cover(&self, mut theirs: SettingValues) -> SettingValues {
        let is_new = |own: &String| theirs.get(NOTE).is_none_or(|other| !other.contains(own));
        let notes = [self.note().filter(is_new), theirs.get(NOTE).map(Into::into)];
        let note = notes.into_iter().flatten().reduce(|own, other| match own.contains(&other) {
            true => own,
            false => format!("{own}\n\n{other}"),
        });
        theirs.set(NOTE, note);
        self.title().into_iter().for_each(|title| theirs.set(TITLE, Some(title)));
        theirs
    }
}
