use super::StudyArguments;
use crate::{Answer, Error, Study, Sweep};

pub fn execute(arguments: &StudyArguments) -> Result<Box<dyn Answer>, Error> {
    let (model, options) = (arguments.model.load()?, arguments.options());
    Ok(match model.study() {
        Some(Study::Sweep) => Box::new(model.sweep(&Sweep::default(), &options)?),
        Some(Study::Bifurcation) => Box::new(model.bifurcate(&[""; 0], &options)?),
        None => Box::new(model.run(&options)?),
    })
}
