//! Starts a transient in each lane, and takes them on together.

use std::sync::Arc;

use super::course::{Course, Task};
use super::rosenbrock::Rosenbrock;
use super::snapshot::Bench;
use super::sparse::{Plan, Singular};
use super::system::System;
use super::tableau::Order;
use super::transient::{Observer, Transient};
use super::{Cause, Ending, Failure, Report};
use crate::curve::Curve;
use crate::lanes::Lanes;

/// Runs one task in each of the first lanes of the system.
pub(crate) fn simulate<L: Lanes>(
    system: Box<dyn System<L>>,
    tasks: Vec<Task>,
    observer: Observer,
) -> Vec<Report> {
    let mut lanes = Batch::new(system, (0..).zip(tasks), false);
    lanes.release(f64::INFINITY, observer);
    lanes.run(0, observer);
    let report = |course: Course| Report {
        ending: course.ending.expect("every lane runs to an ending"),
        statistics: course.work(),
        findings: course.lookout.findings,
        state: course.state,
    };
    lanes.courses.into_iter().map(report).collect()
}

pub(super) struct Batch<L: Lanes> {
    pub bench: Bench<L>,
    /// None if no lane could start.
    pub stepper: Option<Rosenbrock<L>>,
    pub courses: Vec<Course>,
    curves: Vec<Curve>,
    /// The packs of the state whose course within a step is needed, once the lanes have set out.
    followed: Option<Vec<usize>>,
    stays_whole: bool,
}

impl<L: Lanes> Batch<L> {
    /// Each task comes with its number. If the batch stays whole, its lanes share whatever pivots suit the last to need new ones.
    pub fn new(
        system: Box<dyn System<L>>,
        tasks: impl Iterator<Item = (usize, Task)>,
        stays_whole: bool,
    ) -> Self {
        let mut bench = Bench::new(system);
        let mut courses = Vec::new();
        let mut shared: Option<(Arc<Plan>, Order)> = None;
        for (lane, (number, task)) in tasks.enumerate() {
            let mut course = Course::new(number, task, bench.system.enter(lane, f64::NEG_INFINITY));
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

    fn work(&mut self, observer: Observer, job: impl FnOnce(&mut Transient<L>, &mut [Course], &[usize])) {
        let Self { bench, stepper: Some(stepper), courses, curves, followed, stays_whole } = self else {
            return;
        };
        let mut transient =
            Transient { bench, stepper, observer, curves, is_linearized: false, stays_whole: *stays_whole };
        let followed = followed.get_or_insert_with(|| transient.set_out(courses));
        job(&mut transient, courses, followed);
    }

    /// Lets the lanes go on as far as `horizon`.
    pub fn release(&mut self, horizon: f64, observer: Observer) {
        self.work(observer, |transient, courses, _| transient.release(courses, horizon));
    }

    /// Steps until no more than `spared` lanes are active.
    pub fn run(&mut self, spared: usize, observer: Observer) {
        self.work(observer, |transient, courses, followed| transient.run(courses, spared, followed));
    }

    pub fn active(&self) -> usize {
        self.courses.iter().filter(|course| course.is_active()).count()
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
