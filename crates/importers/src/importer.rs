//! What an importer is, and the list of all of them.

use episcope_containers::ContainerError;
use episcope_containers::blob::Blob;
use episcope_containers::sniff::Kind;
use episcope_containers::unpack::Entry;
use episcope_core::policy::PolicyFormat;
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::Stray;
use episcope_core::text::file_name;

use crate::discover::{
    Damaged, OnnxFiles, PackedPolicies, StatisticsFiles, Tree, format_by_name, may_accompany,
};
use crate::{checkpoint, plant_file, sb3, zoo_config};

/// The first that claims a file has it.
const IMPORTERS: &[&dyn Importer] = &[
    &Damaged,
    &PackedPolicies,
    &zoo_config::Configs,
    &plant_file::Plants,
    &StatisticsFiles,
    &OnnxFiles,
    &sb3::Zips,
    &checkpoint::Checkpoints,
    &checkpoint::Tables,
];

/// Those of them that the page has from the start.
const USUAL_IMPORTERS: &[&dyn Importer] = &[&Damaged, &PackedPolicies, &OnnxFiles, &sb3::Zips];

episcope_core::part!(
    Importers,
    "the code that tells files apart",
    claim_by_any as fn(&Candidate, &Tree) -> Option<Claim>
);

fn claim_by_any(file: &Candidate, tree: &Tree) -> Option<Claim> {
    IMPORTERS.iter().find_map(|importer| importer.claim(file, tree))
}

pub(crate) trait Importer {
    /// `None` means "not mine". Every file is shown to every importer, so that answer must come quickly.
    fn claim(&self, file: &Candidate, tree: &Tree) -> Option<Claim>;
}

pub(crate) struct Candidate<'a> {
    pub path: &'a str,
    /// In lower case.
    pub name: String,
    pub data: &'a Blob,
    /// `None` if not even the start of the file can be read.
    pub kind: Option<Kind>,
}

impl<'a> Candidate<'a> {
    pub fn new(path: &'a str, data: &'a Blob, kind: Option<Kind>) -> Self {
        Self { path, name: file_name(path).to_lowercase(), data, kind }
    }
}

#[derive(Clone)]
pub(crate) enum Claim {
    /// With the files that belong to it by its own layout. Any question is asked when it is read with the answers.
    Policy(PolicyFormat, Vec<String>),
    /// It becomes a source all the same, so that its run is not left out in silence and its error has a place.
    Broken(PolicyFormat),
    /// It may go with a policy of any kind.
    Part(Stray),
    /// Of the RL Zoo.
    Config,
    /// Read only as part of the policy that names it.
    Companion,
    /// With its id, or what is wrong with it.
    Plant(Result<String, Problem>),
    /// With the reason why it is no policy.
    Declined(Problem),
}

impl Claim {
    pub fn foreign(cause: impl ToString) -> Self {
        Self::Declined(Problem::new(ProblemKind::Foreign, cause.to_string()))
    }

    pub fn format(&self) -> Option<PolicyFormat> {
        if let Self::Policy(format, _) | Self::Broken(format) = self { Some(*format) } else { None }
    }
}

pub(crate) fn claim(entry: &Entry, tree: &Tree) -> Claim {
    let (path, data) = (entry.file.path.as_str(), &entry.file.data);
    let file = Candidate::new(path, data, entry.kind.clone().ok());
    // Such a zip is sound, and may hide runs.
    if let (Err(error @ ContainerError::OverLimit { .. }), Some(_)) = (&entry.kind, format_by_name(path)) {
        return Claim::Declined(Problem::invalid(error));
    }
    // Only by such a name can a file go to another importer first.
    let mut usual = USUAL_IMPORTERS.iter().filter(|_| !may_accompany(path));
    let claim = usual
        .find_map(|importer| importer.claim(&file, tree))
        .or_else(|| Importers::get().ok()?(&file, tree));
    claim.unwrap_or_else(|| match &entry.kind {
        Err(error) => Claim::foreign(error),
        Ok(Kind::GitLfsPointer) => Claim::Declined(
            "this is a Git LFS pointer, not the file itself; fetch it with `git lfs pull`".into(),
        ),
        Ok(Kind::Empty) => Claim::foreign("the file is empty"),
        Ok(Kind::Zip) => Claim::foreign(
            "this zip has no 'data' and 'policy.pth', so it is no Stable-Baselines3 model, and no policy lies in it",
        ),
        Ok(_) => Claim::foreign("this is not a Stable-Baselines3 zip, an ONNX model or a checkpoint"),
    })
}
