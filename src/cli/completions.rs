use clap::CommandFactory;
use serde_json::{Value, json};

use crate::Answer;

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell that is to read the script
    shell: clap_complete::Shell,
}

impl Answer for Arguments {
    fn text(&self) -> String {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::Arguments::command(), "astable", &mut script);
        String::from_utf8_lossy(&script).into_owned()
    }

    fn json(&self) -> Value {
        json!({ "status": "complete", "script": self.text() })
    }
}
