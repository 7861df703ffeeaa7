use std::path::PathBuf;

use serde_json::{Value, json};

use crate::answer::{Answer, Written, show};
use crate::{Bundled, Claims, Error, Model};

#[derive(clap::Args)]
pub struct Arguments {
    /// The model to write; leave it out to list them
    name: Option<String>,
    /// Where to write it [default: a new file named after it]
    #[arg(short, long, requires = "name")]
    output: Option<PathBuf>,
}

/// Names and titles.
struct Listing {
    models: Vec<(String, String)>,
    comparisons: Vec<(String, String)>,
}

pub fn execute(arguments: &Arguments) -> Result<Box<dyn Answer>, Error> {
    if let Some(name) = &arguments.name {
        return Ok(Box::new(Written(vec![Bundled::find(name)?.write(arguments.output.as_deref())?])));
    }
    let entry = |bundled: &Bundled| Ok((bundled.name.into(), Model::from_ron(bundled.text)?.title().into()));
    let comparison =
        |bundled: &Bundled| Ok((bundled.name.into(), Claims::from_ron(bundled.text)?.title().into()));
    Ok(Box::new(Listing {
        models: Bundled::ALL.iter().map(entry).collect::<Result<_, Error>>()?,
        comparisons: Bundled::COMPARISONS.iter().map(comparison).collect::<Result<_, Error>>()?,
    }))
}

impl Answer for Listing {
    fn text(&self) -> String {
        show::sections([
            show::table("bundled models; `astable new NAME` writes one to edit", &self.models),
            show::table("comparisons, for `astable compare`", &self.comparisons),
        ])
    }

    fn json(&self) -> Value {
        let [models, comparisons] =
            [&self.models, &self.comparisons].map(|list| list.iter().cloned().collect::<Value>());
        json!({ "status": "complete", "models": models, "comparisons": comparisons })
    }
}
