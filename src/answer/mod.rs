//! What each study has found, as text for people and as JSON for programs.

mod apply;
mod bifurcate;
mod check;
mod compare;
mod fit;
mod measure;
mod run;
pub(crate) mod show;
mod stored;
mod sweep;

use std::path::PathBuf;

use serde_json::{Value, json};

/// What a study has to say, as the command prints it.
///
/// ```
/// use astable::Answer;
///
/// let run = astable::Model::bundled("astable")?.run(&Default::default())?;
/// assert!(run.text().contains("alternation") && run.json()["measures"]["dominance"]["period"].is_number());
/// # Ok::<(), astable::Error>(())
/// ```
pub trait Answer {
    /// Short tables for people.
    fn text(&self) -> String;
    /// One object in SI units, with `null` for what is undefined.
    fn json(&self) -> Value;

    /// False if some points of a sweep failed, or a comparison is outside its tolerance.
    fn is_complete(&self) -> bool {
        true
    }
}

/// The answer of a command that only writes files.
pub(crate) struct Written(pub Vec<PathBuf>);

impl Written {
    fn among<const COUNT: usize>(paths: [&Option<PathBuf>; COUNT]) -> Self {
        Self(paths.into_iter().flatten().cloned().collect())
    }
}

impl Answer for Written {
    fn text(&self) -> String {
        self.0.iter().map(|path| format!("wrote {}\n", path.display())).collect()
    }

    fn json(&self) -> Value {
        let paths: Vec<_> = self.0.iter().map(|path| path.to_string_lossy()).collect();
        json!({ "status": "complete", "output": paths.first(), "outputs": paths })
    }
}
