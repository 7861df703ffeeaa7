//! The code against its map.

use std::fs;
use std::path::Path;

/// Without the tests, which may use any module.
fn source(path: &Path) -> String {
    match fs::read_dir(path) {
        _ if path.file_stem().unwrap() == "tests" => String::new(),
        Ok(entries) => entries.map(|entry| source(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap().split("#[cfg(test)]\nmod tests {").next().unwrap().into(),
    }
}

#[test]
fn modules_import_only_from_those_listed_above_them() {
    let page = fs::read_to_string("docs/architecture.md").unwrap();
    let listed: Vec<&str> =
        page.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    for path in fs::read_dir("src").unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        if !["lib", "main"].contains(&name) {
            let place = listed.iter().position(|known| *known == name).expect(name);
            let text = source(&path);
            // The root's names could stand for any module.
            let is_of_root =
                |rest: &str| rest.starts_with(|first: char| first == '{' || first.is_uppercase());
            let uses_root = text
                .lines()
                .filter(|line| !line.contains("//"))
                .any(|line| line.split("crate::").skip(1).any(is_of_root));
            assert!(!uses_root || ["answer", "cli"].contains(&name), "{name} imports from the root");
            for later in &listed[place + 1..] {
                assert!(!text.contains(&format!("crate::{later}::")), "{name} imports from {later}");
            }
        }
    }
}
