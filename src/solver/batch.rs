//! Starts a transient in each lane, and takes them to their ends at once or a stretch at a time.

use std::sync::Arc;

use super::course::{Course, Task};
use super::rosenbrock::Rosenbrock;
use super::snapshot::Bench;
use super::sparse::{Plan, Singular};
use super::system::System;
use super::tableau::Order;
use super::transient::{Observer, Transient};
use super::{Cause, Ending, Failure, Report, Statistics};
use crate::curve::Curve;
use crate::lanes::Lanes;

/// Runs one task in each of the first lanes of the system.
pub(crate) fn simulate<L: Lanes>(
    system: Box<dyn System<L>>,
    tasks: Vec<Task>,
    observer: Observer,
) -> Vec<Report> {
    let mut lanes = Batch::new(system, tasks, false);
    lanes.advance(f64::INFINITY, observer);
    let report = |course: Course| Report {
        ending: course.ending.expect("every lane runs to an ending"),
        statistics: course.work(),
        findings: course.lookout.findings,
        state: course.state,
    };
    lanes.courses.into_iter().map(report).collect()
}

/// Transients that are taken a stretch at a time, so that their inputs can be decided on the way.
pub(crate) trait Journey {
    /// Takes each lane at least to `horizon`, or to its ending. A lane stops there exactly if an input has a corner there.
    fn advance(&mut self, horizon: f64, observer: Observer);
    /// The value of each tap of a lane that has not yet been advanced.
    fn start(&self, lane: usize) -> Vec<f64>;
    fn ending(&self, lane: usize) -> Option<Ending>;
    fn statistics(&self) -> Statistics;
}

/// No lane of it can be run again alone, so they all share whatever pivots suit the last to need new ones.
pub(crate) fn journey<L: Lanes>(system: Box<dyn System<L>>, tasks: Vec<Task>) -> Box<dyn Journey> {
    Box::new(Batch::new(system, tasks, true))
}

struct Batch<L: Lanes> {
    bench: Bench<L>,
    /// None if no lane could start.
    stepper: Option<Rosenbrock<L>>,
    courses: Vec<Course>,
    curves: Vec<Curve>,
    /// The packs of the state whose course within a step is needed, once the lanes have set out.
    followed: Option<Vec<usize>>,
    stays_whole: bool,
}

impl<L: Lanes> Batch<L> {
    fn new(system: Box<dyn System<L>>, tasks: Vec<Task>, stays_whole: bool) -> Self {
        let mut bench = Bench::new(system);
        let mut courses = Vec::new();
        let mut shared: Option<(Arc<Plan>, Order)> = None;
        for (lane, task) in tasks.into_iter().enumerate() {
            let mut course = Course::new(task, bench.system.enter(lane, f64::NEG_INFINITY));
            course.stretch.until = course.task.duration;
            let order = Order::choose(bench.system.layout().has_junctions, course.task.tolerance);
            let fits = |(shared_plan, shared_order): &(Arc<Plan>, Order), plan: &Plan| {
                stays_whole || (shared_plan.has_same_pivots(plan) && *shared_order == order)
            };
            match course.start(bench.lane(lane)).and_then(|()| plan(&mut bench, lane, &mut course)) {
                Ok(plan) if fits(shared.get_or_insert_with(|| (plan.clone(), order)), &plan) => {}
                Ok(_) => course.ending = Some(Ending::Unsuited),
                Err(failure) => course.ending = Some(Ending::Failed(failure)),
            }
            courses.push(course);
        }
        let stepper = shared.map(|(plan, order)| {
            let tolerance = L::from_fn(|lane| courses[lane.min(courses.len() - 1)].task.tolerance);
            Rosenbrock::new(bench.system.layout(), order, plan, tolerance)
        });
        Self { bench, stepper, courses, curves: Vec::new(), followed: None, stays_whole }
    }
}

impl<L: Lanes> Journey for Batch<L> {
    fn advance(&mut self, horizon: f64, observer: Observer) {
        let Self { bench, stepper: Some(stepper), courses, curves, followed, stays_whole } = self else {
            return;
        };
        let mut transient =
            Transient { bench, stepper, observer, curves, is_linearized: false, stays_whole: *stays_whole };
        let followed = followed.get_or_insert_with(|| transient.set_out(courses));
        transient.run(courses, horizon, followed);
    }

    fn start(&self, lane: usize) -> Vec<f64> {
        let course = &self.courses[lane];
        course.task.taps.iter().map(|tap| tap.read(&course.state)).collect()
    }

    fn ending(&self, lane: usize) -> Option<Ending> {
        self.courses[lane].ending
    }

    fn statistics(&self) -> Statistics {
        self.courses.iter().fold(Statistics::default(), |mut sum, course| {
            sum += course.work();
            sum
        })
    }
}

/// Pivots from the lane's own values at a typical step, so that they do not depend on its neighbours.
fn plan<L: Lanes>(bench: &mut Bench<L>, lane: usize, course: &mut Course) -> Result<Arc<Plan>, Failure> {
    let rate = (1e-5 * course.task.duration).recip();
    let mut matrix = Vec::new();
    course.newton.inspect(bench.lane(lane), 0.0, &course.state).pencil(rate, &mut matrix);
    let layout = bench.system.layout();
    let plan = course.newton.lu.plan(&layout.pattern, &matrix).map_err(|Singular(slot)| Failure {
        time: 0.0,
        cause: Cause::Singular,
        slot,
    })?;
    course.pace.is_sticky = layout.is_linear && plan.cost_in_solves() >= 3;
    Ok(plan)
}
