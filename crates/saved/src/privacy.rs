//! File names can give away a user or a machine.

/// The text without home folders, and without the host name in the names of TensorBoard's event files.
pub fn scrub(text: &str) -> String {
    let mut parts: Vec<&str> = text.split(['/', '\\']).collect();
    let is_home = |part: &&str| ["home", "users"].iter().any(|home| part.eq_ignore_ascii_case(home));
    let home_end = parts.iter().rposition(is_home).map(|home| home + 2).filter(|&end| end < parts.len());
    let root_end = parts.starts_with(&["", "root"]).then_some(2);
    let Some(end) = home_end.or(root_end) else {
        return if text.contains("tfevents") {
            parts.into_iter().map(without_host).collect::<Vec<_>>().join("/")
        } else {
            text.into()
        };
    };
    parts.drain(..end);
    scrub(&parts.join("/"))
}

fn without_host(name: &str) -> &str {
    name.find("tfevents").map_or(name, |start| &name[..start + "tfevents".len()])
}

#[cfg(test)]
mod tests {
    use super::scrub;

    #[test]
    fn homes_and_hosts_go_and_the_rest_stays() {
        let absolute = |parts: &[&str]| format!("/{}", parts.join("/"));
        assert_eq!(scrub(&absolute(&["home", "ada", "runs", "ppo.zip"])), "runs/ppo.zip");
        assert_eq!(scrub("C:\\Users\\Ada\\ppo.zip"), "ppo.zip");
        assert_eq!(
            scrub(&absolute(&["root", "a", "events.out.tfevents.17.node7.example.3"])),
            "a/events.out.tfevents"
        );
        assert_eq!(scrub("home/model.zip"), "home/model.zip");
        assert_eq!(scrub("a\\b & c"), "a\\b & c");
    }
}
