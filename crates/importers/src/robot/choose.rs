//! Which contract and which model are a policy's, among all that were dropped with it.

use episcope_containers::blob::InputFile;
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::question::Question;
use episcope_core::robot::{MODEL, TASK};
use episcope_core::setting::SettingValues;
use episcope_core::text::{distinct_name, file_name, folder};
use episcope_envs::mujoco::main_models;

use super::{Contract, Layout};
use crate::discover::robots::{is_named_as_contract, is_named_as_model};

const LARGEST_MODEL_BYTES: u64 = 64 << 20;
/// MuJoCo holds them too, in a memory of at most 2 GiB.
const MOST_ASSET_BYTES: u64 = 512 << 20;

fn names(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit(['/', '\\']).filter(|name| *name != ".")
}

pub(super) fn last_name(path: &str) -> &str {
    names(path).next().unwrap_or_default()
}

/// How many of the last names are the same. A contract's paths may begin with a placeholder, or on another machine.
pub(super) fn shared_tail(a: &str, b: &str) -> usize {
    names(a).zip(names(b)).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count()
}

/// How many folders two files have in common.
fn nearness(a: &str, b: &str) -> usize {
    folder(a).split('/').zip(folder(b).split('/')).take_while(|(a, b)| a == b).count()
}

fn keep_best<T, K: Ord>(items: &mut Vec<T>, rank: impl Fn(&T) -> K) {
    let best = items.iter().map(&rank).max();
    items.retain(|item| Some(rank(item)) == best);
}

fn question(option: &str, text: &str, paths: &[&str]) -> Problem {
    let offer = |question: Question, path: &&str| {
        let name = distinct_name(path, paths);
        question.or(&name, &name)
    };
    Problem::asking(vec![paths.iter().fold(Question::new(option, text), offer)])
}

/// Keeps those that a name may mean, which may be one that [`question`] offered.
fn keep_named<T>(items: &mut Vec<T>, name: &str, path: impl Fn(&T) -> &str) {
    let paths: Vec<String> = items.iter().map(|item| path(item).into()).collect();
    let paths: Vec<_> = paths.iter().map(String::as_str).collect();
    items.retain(|item| shared_tail(path(item), name) > 0);
    keep_best(items, |item| (distinct_name(path(item), &paths) == name, shared_tail(path(item), name)));
}

/// `within` is the contract in the policy's own file. A `task.json` overrules a trainer's, unless it names another
/// policy.
pub fn choose_contract(
    policy: &str,
    within: Option<Contract>,
    files: &[InputFile],
    answers: &SettingValues,
) -> Result<Option<Contract>, Problem> {
    let stated = files.iter().filter(|file| is_named_as_contract(&file.path));
    let mut all: Vec<_> = stated.map(|file| Contract::of_file(&file.path, &file.data)).collect();
    match answers.get(TASK).map(|text| text.trim_start_matches('\u{feff}').trim()) {
        Some(text) if text.starts_with('{') => return Ok(Some(Contract::of_answer(text))),
        // A workspace keeps only the one that was chosen, under another name.
        Some(_) if matches!(&all[..], [only] if only.stated_path(["source"; 2]).is_some()) => {}
        Some(name) => {
            keep_named(&mut all, name, |own| &own.path);
            all.first().ok_or_else(|| format!("'{TASK}' must be the text of a task.json, or name a contract that came with it, not '{name:.60}'"))?;
        }
        None => all.extend(within),
    }
    keep_best(&mut all, |own| {
        let near = if own.path.is_empty() { usize::MAX } else { nearness(&own.path, policy) };
        let named = own.policy().map_or(0, |named| shared_tail(named, policy));
        (own.other_policy(policy).is_none(), own.layout == Layout::TaskFile, near, named)
    });
    if all.len() > 1 {
        let paths: Vec<_> = all.iter().map(|own| own.path.as_str()).collect();
        return Err(question(TASK, "Several contracts came with it. Which was it trained under?", &paths));
    }
    Ok(all.pop())
}

/// `../b.xml` from `a/task.json` is `b.xml`.
fn beside(file: &str, relative: &str) -> String {
    let mut parts: Vec<_> = file.split('/').collect();
    parts.pop();
    for name in relative.split(['/', '\\']).filter(|name| *name != ".") {
        if name == ".." {
            parts.pop();
        } else {
            parts.push(name);
        }
    }
    parts.join("/")
}

fn read(file: &InputFile) -> Result<(&str, Vec<u8>), Problem> {
    let bytes = file.data.to_vec().map_err(|why| format!("{}: {why}", file_name(&file.path)))?;
    // It may have been inflated, and a copy is enough.
    file.data.release();
    Ok((&file.path, bytes))
}

/// The path of the MJCF that is compiled, if there is any.
pub fn choose_model(
    policy: &str,
    contract: Option<&Contract>,
    files: &[InputFile],
    answers: &SettingValues,
) -> Result<Option<String>, Problem> {
    let models =
        files.iter().filter(|file| is_named_as_model(&file.path) && file.data.len() <= LARGEST_MODEL_BYTES);
    let texts = models.map(read).collect::<Result<Vec<_>, _>>()?;
    let near = contract.map(|own| own.path.as_str()).filter(|path| !path.is_empty()).unwrap_or(policy);
    let mut paths = match answers.get(MODEL).or(contract.and_then(Contract::model)) {
        _ if texts.is_empty() => return Ok(None),
        Some(name) => {
            let (mut paths, exact): (Vec<_>, _) =
                (texts.iter().map(|(path, _)| *path).collect(), beside(near, name));
            keep_best(&mut paths, |path| *path == exact);
            keep_named(&mut paths, name, |path| path);
            let (name, kind) = (last_name(name), ProblemKind::Lacks(last_name(name).into()));
            paths.first().ok_or_else(|| {
                Problem::new(kind, format!("its model, {name:.60}, is not among the files"))
            })?;
            paths
        }
        None => main_models(&texts.iter().map(|(path, text)| (*path, &text[..])).collect::<Vec<_>>()),
    };
    keep_best(&mut paths, |path| nearness(path, near));
    if paths.len() > 1 {
        return Err(question(MODEL, "Several MuJoCo models came with it. Which is its scene?", &paths));
    }
    Ok(paths.pop().map(Into::into))
}

/// The content of a model, and of the files whose names it mentions. A repository may hold many robots' meshes.
pub fn files_of<'a>(model: &str, files: &'a [InputFile]) -> Result<Vec<(&'a str, Vec<u8>)>, Problem> {
    let (mut wanted, mut others): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.path == model);
    let (mut contents, mut total) = (Vec::new(), 0);
    while let Some(file) = wanted.pop() {
        total += file.data.len();
        if total > MOST_ASSET_BYTES {
            return Err("a robot's model and meshes may have at most 512 MiB".into());
        }
        let (path, bytes) = read(file)?;
        if is_named_as_model(path) {
            let text = episcope_policy::text::decode(&bytes).to_lowercase().replace("&amp;", "&");
            wanted
                .extend(others.extract_if(.., |other| text.contains(&file_name(&other.path).to_lowercase())));
        }
        contents.push((path, bytes));
    }
    Ok(contents)
}
