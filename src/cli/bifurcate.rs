use super::StudyArguments;
use crate::{Bifurcations, Error};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    study: StudyArguments,
    /// The range, such as rf=1k..400k or c=1n..1u:log; a second one follows Hopf and fold curves through the plane
    #[arg(long, value_name = "NAME=A..B")]
    vary: Vec<String>,
}

pub fn execute(Arguments { study, vary }: &Arguments) -> Result<Bifurcations, Error> {
    study.model.load()?.bifurcate(vary, &study.options())
}
