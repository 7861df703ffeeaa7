use std::path::PathBuf;

use astable::{Bundled, Error, Model};
use serde_json::{Value, json};

use super::{Answer, Written, show};

#[derive(clap::Args)]
pub struct Arguments {
    /// The model to write; leave it out to list them
    name: Option<String>,
    /// Where to write it [default: a new file named after it]
    #[arg(short, long, requires = "name")]
    output: Option<PathBuf>,
}

/// Names and titles.
struct Listing(Vec<(String, String)>);

pub fn execute(arguments: &Arguments) -> Result<Box<dyn Answer>, Error> {
    if let Some(name) = &arguments.name {
        return Ok(Box::new(Written(vec![Bundled::find(name)?.write(arguments.output.as_deref())?])));
    }
    let entry = |bundled: &Bundled| Ok((bundled.name.into(), Model::from_ron(bundled.text)?.title().into()));
    Ok(Box::new(Listing(Bundled::ALL.iter().map(entry).collect::<Result<_, Error>>()?)))
}

impl Answer for Listing {
    fn text(&self) -> String {
        show::table("bundled models; `astable new NAME` writes one to edit", &self.0)
    }

    fn json(&self) -> Value {
        json!({ "status": "complete", "models": self.0.iter().cloned().collect::<Value>() })
    }
}
