use astable::{Error, Run, Study, Sweep};
use serde_json::{Value, json};

use super::{Answer, StudyArguments, Written, bifurcate, show, sweep};

struct Ran {
    title: String,
    run: Run,
}

pub fn execute(arguments: &StudyArguments) -> Result<Box<dyn Answer>, Error> {
    let model = arguments.model.load()?;
    match model.study() {
        Some(Study::Sweep) => sweep::perform(&model, &Sweep::default(), arguments),
        Some(_) => bifurcate::perform(&model, &[], arguments),
        None => Ok(Box::new(Ran { title: model.title().into(), run: model.run(&arguments.options())? })),
    }
}

pub fn train(arguments: &StudyArguments) -> Result<Box<dyn Answer>, Error> {
    let model = arguments.model.load()?;
    Ok(Box::new(Ran { title: model.title().into(), run: model.train(&arguments.options())? }))
}

impl Answer for Ran {
    fn text(&self) -> String {
        let Self { title, run } = self;
        let operating_point = run.operating_point.iter().map(|(column, value)| (column, Some(*value)));
        let files = Written(run.output.iter().chain(&run.figure).cloned().collect());
        show::sections([
            title.clone(),
            show::values("operating point", operating_point),
            show::measures(&run.measures),
            show::notes(&run.notes),
            files.text(),
        ])
    }

    fn json(&self) -> Value {
        let (run, work) = (&self.run, self.run.statistics);
        let mut object = json!({
            "status": "complete",
            "output": show::path(&run.output),
            "figure": show::path(&run.figure),
            "notes": run.notes,
            "measures": show::measures_json(&run.measures),
            "stats": {
                "build_s": run.build_time.as_secs_f64(),
                "run_s": run.run_time.as_secs_f64(),
                "steps": work.steps,
                "rejections": work.rejections,
                "jumps": work.jumps,
                "newton_iterations": work.newton_iterations,
                "factorizations": work.factorizations,
            },
        });
        if run.neurons > 0 {
            object["stats"]["threads"] = run.threads.max(1).into();
            (object["stats"]["neurons"], object["stats"]["synapses"]) =
                (run.neurons.into(), run.synapses.into());
        }
        if !run.operating_point.is_empty() {
            object["operating_point"] =
                show::values_json(run.operating_point.iter().map(|(column, value)| (column, Some(*value))));
        }
        object
    }
}
