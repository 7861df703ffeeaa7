//! Sweeps in shards, and sweeps that are stopped and resumed, against the same sweep in one go.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use astable::{Error, Model, Progress, ResultFile, RunOptions, Shard, Status, Sweep, merge};

use crate::common::with;
use crate::folder::Folder;

/// All that a stored sweep holds but its command, with every digit.
fn content(path: &Path) -> String {
    let file = ResultFile::open(path).unwrap();
    let (grid, mut text) = (file.sweep().unwrap(), String::new());
    let mut add = |part: &dyn std::fmt::Debug| text += &format!("{part:?}\n");
    add(&(file.status(), file.model(), file.notes(), file.transitions(), grid.layout()));
    grid.layout().fields.iter().for_each(|field| add(&grid.field(&field.column.name).unwrap()));
    for point in (0..grid.layout().points()).map(|point| file.point(point).unwrap()) {
        for table in point.tables() {
            add(&(table.name(), table.layout(), table.axis().unwrap()));
            (0..table.layout().signals.len())
                .for_each(|signal| add(&table.read(signal, 0..table.rows()).unwrap()));
        }
        point
            .spikes()
            .iter()
            .for_each(|spikes| add(&(spikes.span(), spikes.read(0..spikes.count()).unwrap())));
        add(&point.weights());
    }
    text
}

/// Each with words that its result must hold.
fn sweeps() -> Vec<(Model, Sweep, &'static str)> {
    let sweep = |axes: &[&str], trials, both_ways, keep_traces| {
        let mut sweep = Sweep::over(axes.iter().copied());
        (sweep.trials, sweep.both_ways, sweep.keep_traces) = (Some(trials), both_ways, keep_traces);
        sweep
    };
    let deck = Model::load("tests/decks/zener_regulator.cir").unwrap();
    vec![
        (
            with("rivalry", &[("noise", "0.01")]),
            sweep(&["coupling=0..4:13"], 3, false, false),
            "winner_take_all",
        ),
        (with("astable", &[]), sweep(&["c_left=10u,12u,14u", "rf=200k..400k:8"], 1, true, false), "fusion"),
        (with("astable", &[]), sweep(&["rf=-1k,2k,-2k,3k,-5k,400k"], 1, false, true), "must be"),
        (with("cuba", &[("n", "200"), ("run.duration", "50 ms")]), sweep(&[], 5, false, true), "0.05, [("),
        (deck, sweep(&["temperature=280..320:5"], 1, false, true), "AcSweep"),
        (
            with("shading", &[("train.presentations", "100")]),
            sweep(&["hidden=2..6:5"], 1, false, true),
            "Tensor",
        ),
    ]
}

fn shards(model: &Model, sweep: &Sweep, count: usize, folder: &Path) -> Vec<PathBuf> {
    let run = |index| {
        let mut sweep = sweep.clone();
        sweep.shard = Shard::new(index, count).ok();
        model
            .sweep(&sweep, &RunOptions::storing(folder.join(format!("{index}-{count}.h5"))))
            .unwrap()
            .output
            .unwrap()
    };
    (0..count).rev().map(run).collect()
}

#[test]
fn shards_merge_into_the_whole_sweep() {
    for (model, sweep, words) in sweeps() {
        let folder = tempfile::tempdir().unwrap();
        let [whole, merged] = ["whole.h5", "merged.h5"].map(|name| folder.path().join(name));
        model.sweep(&sweep, &RunOptions::storing(&whole)).unwrap();
        assert!(content(&whole).contains(words), "{words}");
        for count in [2, 4] {
            merge(&shards(&model, &sweep, count, folder.path()), &RunOptions::storing(&merged)).unwrap();
            assert!(content(&merged) == content(&whole), "{sweep:?} in {count}");
        }
    }
}

#[test]
fn a_sweep_that_is_stopped_again_and_again_resumes_to_the_same_result() {
    for (model, mut sweep, _) in sweeps() {
        let folder = tempfile::tempdir().unwrap();
        let [whole, resumed] = ["whole.h5", "resumed.h5"].map(|name| folder.path().join(name));
        let points = model.sweep(&sweep, &RunOptions::storing(&whole)).unwrap().layout.points();
        sweep.resume = true;
        for share in [1, 2] {
            let (flag, mut options) = (Arc::new(AtomicBool::new(false)), RunOptions::storing(&resumed));
            (options.interrupt, options.threads) = (Some(flag.clone().into()), 1.try_into().ok());
            options.progress = Some(Progress(Arc::new(move |done, all| {
                flag.store(4 * done >= share * all, Ordering::Relaxed)
            })));
            let Err(Error::Interrupted { partial }) = model.sweep(&sweep, &options) else {
                panic!("it ran on")
            };
            assert_eq!(ResultFile::open(partial.unwrap()).unwrap().status(), Status::Interrupted);
        }
        let swept = model.sweep(&sweep, &RunOptions::storing(&resumed)).unwrap();
        assert!((points / 2..points).contains(&swept.resumed), "{} of {points}", swept.resumed);
        assert!(content(&resumed) == content(&whole), "{sweep:?}");
        assert!(std::fs::read_dir(&folder).unwrap().all(|entry| entry.unwrap().path().is_file()));
    }
}

#[cfg(unix)]
#[test]
fn a_killed_sweep_resumes_from_its_whole_frames_and_no_other_sweep_does() {
    let (folder, sweep) = (Folder::new(), "sweep astable.ron --vary rf=1k..400k:800 --threads 1 -o out.h5");
    let mut child = folder.command(sweep).spawn().unwrap();
    let saved = || {
        let name = folder.files().into_iter().find(|name| name.ends_with(".progress"))?;
        Some(folder.0.path().join(name).join("rows"))
            .filter(|rows| rows.metadata().is_ok_and(|rows| rows.len() > 10_000))
    };
    while saved().is_none() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let (path, mut rows) = saved().map(|path| (path.clone(), std::fs::read(path).unwrap())).unwrap();
    *rows.last_mut().unwrap() ^= 1;
    std::fs::write(path, rows).unwrap();
    assert!(!folder.files().contains(&"out.h5".into()));
    let other = folder.json(&format!("{sweep} --resume --set c_left=11u --duration 1"));
    assert!(other["stats"]["resumed"] == 0 && other["notes"].to_string().contains("no progress"));
    let resumed = folder.json(&format!("{sweep} --resume"));
    assert!(resumed["stats"]["resumed"].as_u64() >= Some(16));
    assert_eq!(resumed["measures"], folder.json(sweep)["measures"]);
}

#[test]
fn a_merge_names_what_is_missing_doubled_or_foreign() {
    let (folder, sweep) = (Folder::new(), "sweep astable.ron --vary rf=1k..9k:9");
    for flags in [
        "0/4",
        "1/4",
        "3/4",
        "1/4 -o again.h5",
        "2/4 --seed 1 -o seed.h5",
        "2/4 --set vcc=9 -o set.h5",
        "2/3 -o third.h5",
    ] {
        folder.call(&format!("{sweep} --shard {flags}"), 0);
    }
    folder.call("run astable.ron", 0);
    let three = "merge astable.0-of-4.h5 astable.1-of-4.h5 astable.3-of-4.h5";
    for (more, words) in [
        ("", "shard 2 of 4 is missing"),
        (" again.h5", "are duplicates: both are shard 1/4"),
        (" seed.h5", "their seeds differ, 0 and 1"),
        (" set.h5", "their models differ"),
        (" third.h5", "numbers of shards differ"),
        (" astable.h5", "astable.h5 is not a shard"),
    ] {
        let message = folder.call(&format!("{three}{more} -o out.h5"), 2);
        assert!(message.contains(words), "{message}");
    }
    assert!(folder.call(&format!("{sweep} --shard 4/4"), 2).contains("count from 0"));
    folder.call(&format!("{sweep} --shard 2/4"), 0);
    assert!(
        folder
            .call(&format!("{three} astable.2-of-4.h5 -o astable.3-of-4.h5"), 2)
            .contains("would replace the input")
    );
    assert_eq!(
        folder.json(&format!("{three} astable.2-of-4.h5"))["measures"],
        folder.json(sweep)["measures"]
    );
}

#[test]
fn threads_follow_the_allocation() {
    let threads = |flags: &str| {
        let (folder, sweep) =
            (Folder::new(), format!("sweep astable.ron --vary rf=1k..9k:64 --duration 1 --json{flags}"));
        let output = folder.command(&sweep).env("SLURM_CPUS_PER_TASK", "1").output().unwrap();
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["stats"]["threads"].clone()
    };
    assert_eq!(threads(""), 1);
    assert_eq!(threads(" --threads 2"), std::thread::available_parallelism().unwrap().get().min(2));
}

#[cfg(unix)]
#[test]
fn a_job_script_keeps_names_as_text_and_its_count_whatever_slurm_says() {
    let (folder, place) = (Folder::new(), "$(touch${IFS}hit)'~LAST~\n#SBATCH");
    let job = folder.json(&format!("sweep astable.ron --vary rf=1k..9k:9 --slurm {place} --shards 2"));
    for (task, role) in [("0", "shard"), ("1", "shard"), ("0", "merge")] {
        let mut script = std::process::Command::new("bash");
        script.args([job["output"].as_str().unwrap(), role]).current_dir(folder.0.path());
        assert!(
            script
                .env("SLURM_ARRAY_TASK_ID", task)
                .env("SLURM_ARRAY_TASK_COUNT", "1")
                .output()
                .unwrap()
                .status
                .success()
        );
    }
    let merged = ResultFile::open(folder.0.path().join(job["result"].as_str().unwrap())).unwrap();
    assert_eq!((merged.sweep().unwrap().layout().points(), folder.files().len()), (9, 2));
    let other = folder.call(&format!("sweep astable.ron --vary rf=1k..9k:8 --slurm {place} --shards 2"), 2);
    assert!(other.contains("choose a new folder"));
}
