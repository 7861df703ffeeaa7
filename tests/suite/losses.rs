//! Whatever stops a command, earlier results stay as they were, and nothing unfinished looks whole.

#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use astable::{Error, Fit, Interrupt, Model, ResultFile, RunOptions, Status};

use crate::common::with;
use crate::folder::Folder;

/// A folder with an earlier `out.h5`, and the bytes of that.
fn used_folder() -> (Folder, Vec<u8>) {
    let folder = Folder::new();
    for arguments in ["new cuba", "new shading", "run astable.ron -o out.h5"] {
        folder.call(arguments, 0);
    }
    let earlier = folder.read("out.h5");
    (folder, earlier)
}

/// Returns once the command has written so many bytes of its result or its progress.
fn start(folder: &Folder, arguments: &str, bytes: u64) -> Child {
    let mut child = folder.command(&format!("{arguments} -o out.h5")).stderr(Stdio::null()).spawn().unwrap();
    let is_written = |name: &String| {
        let path = folder.0.path().join(name);
        let path = if name.ends_with(".tmp") { path } else { path.join("rows") };
        path.metadata().is_ok_and(|file| file.len() >= bytes)
    };
    while !folder.files().iter().any(is_written) {
        assert!(child.try_wait().unwrap().is_none(), "{arguments} has ended");
        std::thread::yield_now();
    }
    child
}

fn signal(mut child: Child, name: &str) -> Option<i32> {
    Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap();
    child.wait().unwrap().code()
}

#[test]
fn ctrl_c_and_sigterm_leave_what_was_done_marked_as_interrupted() {
    type Holds = fn(&ResultFile) -> bool;
    let cases: [(&str, u64, Holds); 5] = [
        ("run astable.ron --duration 1e5", 1, |result| result.tables()[0].rows() > 1000),
        ("run cuba.ron --duration 1e5", 1, |result| result.spikes()[0].count() > 1000),
        ("sweep astable.ron --vary rf=1k..9k:100000", 1, |result| {
            result.sweep().unwrap().field("point.status").unwrap().contains(&0.0)
        }),
        ("bifurcate astable.ron --vary rf=1k..400k --vary c_left=5u..50u", 0, |result| {
            result.model().contains("Bifurcation")
        }),
        ("train shading.ron --set presentations=1e10", 0, |result| result.weights().len() == 2),
    ];
    for ((arguments, bytes, holds), name) in
        cases.into_iter().flat_map(|case| [(case, "INT"), (case, "TERM")])
    {
        let (folder, earlier) = used_folder();
        assert_eq!(signal(start(&folder, arguments, bytes), name), Some(130), "{arguments}");
        let partial = folder.result("out.partial.h5");
        assert!(partial.status() == Status::Interrupted && holds(&partial), "{arguments}");
        assert!(folder.read("out.h5") == earlier && !folder.files().concat().contains(".tmp"));
    }
}

#[test]
fn an_interrupted_fit_leaves_its_closest_model() {
    let (folder, mut fit, asked) =
        (tempfile::tempdir().unwrap(), Fit::default(), Arc::new(AtomicU64::new(0)));
    (fit.free, fit.targets) = (vec!["rf=1k..100k".into()], vec!["dominance.period=3 s".into()]);
    let attempt = |patience: u64| {
        let (mut options, asked) = (RunOptions::storing(folder.path().join("fit.ron")), asked.clone());
        options.interrupt =
            Some(Interrupt(Arc::new(move || asked.fetch_add(1, Ordering::Relaxed) > patience)));
        with("astable", &[]).fit(&fit, &options)
    };
    attempt(u64::MAX).unwrap();
    let Err(Error::Interrupted { partial: Some(partial) }) =
        attempt(asked.swap(0, Ordering::Relaxed) * 4 / 5)
    else {
        panic!("it kept nothing");
    };
    assert!(
        partial.ends_with("fit.partial.ron")
            && fs::read_to_string(&partial).unwrap().starts_with("// interrupted")
    );
    let run = Model::load(partial).unwrap().run(&RunOptions::default()).unwrap();
    assert!((run.measures[0].number("period").unwrap() - 3.0).abs() < 0.1);
}

#[test]
fn sigkill_leaves_only_a_hidden_file_that_is_no_result() {
    let (folder, earlier) = used_folder();
    let before = folder.files();
    assert_eq!(signal(start(&folder, "run astable.ron --duration 1e5", 1), "KILL"), None);
    let after = folder.files();
    assert!(after[1..] == before && after[0].starts_with(".astable-") && folder.read("out.h5") == earlier);
    assert!(ResultFile::open(folder.0.path().join(&after[0])).is_err());
}

#[test]
fn a_full_disk_is_an_error_that_changes_no_file() {
    let (folder, _) = used_folder();
    ["out.csv", "out.svg", "out.html"].into_iter().for_each(|name| folder.write(name, "earlier"));
    let contents = || {
        folder
            .files()
            .into_iter()
            .filter(|name| !name.ends_with(".progress"))
            .map(|name| (folder.read(&name), name))
            .collect::<Vec<_>>()
    };
    let before = contents();
    for arguments in [
        "run astable.ron -o out.h5",
        "run astable.ron --duration 1000",
        "run cuba.ron -o out.h5",
        "sweep astable.ron --vary rf=1k..9k:64 -o out.h5",
        "train shading.ron -o out.h5",
        "convert out.h5 out.csv",
        "plot out.h5 -o out.svg",
    ] {
        // Past this size every write fails, as it does on a full disk.
        let output = folder.shell("trap '' XFSZ; ulimit -f 8", arguments).output().unwrap();
        assert!(
            output.status.code() == Some(1) && output.stderr.starts_with(b"error: cannot write"),
            "{arguments}: {output:?}"
        );
        assert!(contents() == before, "{arguments}");
    }
}

#[test]
fn a_read_only_folder_is_refused_before_any_work() {
    const NOBODY: u32 = 65534;
    let (folder, earlier) = used_folder();
    let program = folder.0.path().join("astable");
    // A copy made by this process could still be open in one that another test is starting.
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_astable")).arg(&program).status().unwrap().success());
    let (before, protect) =
        (folder.files(), |mode| fs::set_permissions(folder.0.path(), Permissions::from_mode(mode)).unwrap());
    protect(0o555);
    for output in [&["-o", "out.h5"][..], &[]] {
        let mut command = Command::new(&program);
        if tempfile::tempfile_in(folder.0.path()).is_ok() {
            command.uid(NOBODY);
        }
        let done = command
            .args(["run", "astable.ron", "--duration", "1e7"])
            .args(output)
            .current_dir(folder.0.path())
            .output()
            .unwrap();
        assert!(done.status.code() == Some(1) && done.stderr.starts_with(b"error: cannot write"), "{done:?}");
    }
    protect(0o755);
    assert!(folder.files() == before && folder.read("out.h5") == earlier);
}

#[test]
fn runs_in_one_folder_do_not_collide() {
    let folder = Folder::new();
    let commands = ["run astable.ron", "sweep astable.ron --vary rf=1k..9k:40 --keep-traces"].repeat(3);
    let children: Vec<Child> =
        commands.iter().map(|line| folder.command(line).stdout(Stdio::null()).spawn().unwrap()).collect();
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    let results: Vec<ResultFile> =
        folder.files().iter().filter(|name| *name != "astable.ron").map(|name| folder.result(name)).collect();
    let kept = results.iter().filter(|result| !result.point(39).unwrap().tables().is_empty()).count();
    assert_eq!((results.len(), kept), (6, 3));
}
