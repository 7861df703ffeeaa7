//! Input past a limit is refused within 2 GB, and a solution that cannot be followed is diagnosed.

#![cfg(target_os = "linux")]

use crate::folder::Folder;

#[track_caller]
fn expect(folder: &Folder, arguments: &str, code: i32, words: &str) {
    let output = folder.shell("ulimit -v 2000000", arguments).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(code) && message.contains(words), "{arguments}: {message:.600}");
}

#[test]
fn files_past_the_limits_are_refused() {
    let folder = Folder::new();
    let doubling: String = (1..40)
        .map(|level| format!(".subckt s{level} a\nx1 a s{0}\nx2 a s{0}\n.ends\n", level - 1))
        .collect();
    for (name, text, words) in [
        ("nest.ron", format!("Model(title: {})", "[".repeat(100_000)), "nest more than 60"),
        (
            "sum.ron",
            format!(r#"Model(params: {{ "a": "{}1" }})"#, "-".repeat(100_000)),
            "400 operations deep",
        ),
        ("values.ron", format!("Model(record: [{}])", "1,".repeat(20_000_001)), "20000000 values"),
        ("memory.ron", format!("Model(record: [{}])", "1,".repeat(10_000_000)), "of memory"),
        (
            "names.ron",
            format!("Model(params: {{{}}})", r#""a":1,"#.repeat(2_000_001)),
            "names more than 2000000",
        ),
        ("nest.cir", format!("title\n{}", ".subckt a b\n".repeat(1000)), "64 deep"),
        (
            "doubling.cir",
            format!("title\n.subckt s0 a\nr a 0 1\n.ends\n{doubling}x a s39\n.op\n"),
            "more than 2000000 elements",
        ),
        ("long.cir", format!("title\n{}", "r a 0 1\n".repeat(2_000_001)), "more than 2000000 elements"),
        ("self.cir", "title\n.include self.cir\n".into(), "includes itself"),
        ("array.ode", "x[1..100000000]'=1\n".into(), "limit of 10000"),
        ("wide.csv", "1,".repeat(1_000_001), "1000000 columns"),
        ("tall.csv", "1\n".repeat(20_000_001), "20000000 rows"),
    ] {
        folder.write(name, text);
        expect(
            &folder,
            &format!("{} {name}", if name.ends_with("csv") { "measure" } else { "run" }),
            2,
            words,
        );
    }
    std::fs::File::create(folder.0.path().join("huge.ron")).unwrap().set_len(1 << 32).unwrap();
    expect(&folder, "run huge.ron", 2, "limit of 256 MB");
}

#[test]
fn networks_and_grids_past_the_limits_are_refused() {
    let folder = Folder::new();
    ["cuba", "shading", "silicon_network"]
        .into_iter()
        .for_each(|name| drop(folder.call(&format!("new {name}"), 0)));
    for (arguments, words) in [
        ("run cuba.ron --set n=1e12", "from 1 to 1e9"),
        ("run cuba.ron --set n=2e7", "of memory"),
        ("run cuba.ron --duration 1e30", "limit of 1e12 steps"),
        ("run silicon_network.ron --set n=1e6", "of memory"),
        ("train shading.ron --set hidden=3e6", "of memory"),
        ("sweep astable.ron --vary rf=1k..2k:1000000000", "at most 10000000 points"),
        ("sweep astable.ron --vary rf=1k..2k:100000 --trials 100000", "the limit is 1e8"),
    ] {
        expect(&folder, arguments, 2, words);
    }
}

#[test]
fn a_solution_that_cannot_be_followed_is_diagnosed() {
    let folder = Folder::new();
    for (text, words) in [
        ("x'=100*x\ninit x=1", "grows without bound"),
        ("x'=x^2\ninit x=1", "at t = 1 s"),
        ("x'=-sign(x)\ninit x=1", "time has all but stopped"),
        ("y'=v\nv'=-2\ninit y=1\nglobal -1 y {v=-v/2}", "an event comes ever sooner"),
    ] {
        folder.write("model.ode", text);
        expect(&folder, "run model.ode", 1, words);
    }
    expect(&folder, "run astable.ron --duration 1e12", 1, "far longer than the circuit's cycles");
}
