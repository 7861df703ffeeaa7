use std::path::PathBuf;

use crate::answer::Written;
use crate::{Error, Model, ResultFile};

#[derive(clap::Args)]
pub struct Arguments {
    /// A model or a result
    input: PathBuf,
    /// What to write, in the format of its extension; a result's model can be had as .ron, .cir or .ode
    output: PathBuf,
}

pub fn execute(Arguments { input, output }: &Arguments) -> Result<Written, Error> {
    if ResultFile::is_named_like_one(input) && !Model::is_named_like_one(output) {
        return ResultFile::open(input)?.export(output).map(Written);
    }
    Ok(Written(vec![Model::load(input)?.save(output)?]))
}
