//! How well answers match their targets.

use crate::learn::matrix::Matrix;
use crate::learn::tasks::Task;
use crate::learn::training::mean_square_error;
use crate::measure::{Outcome, average, correlation, greatest, median};

pub(super) fn score(name: &str, task: &Task, answers: &Matrix, targets: &Matrix) -> Outcome {
    let pairs = |example| answers.values(example).zip(targets.values(example));
    let all = || (0..targets.columns).flat_map(pairs);
    let varies = |example: &usize| {
        targets.rows > 2 && targets.column(*example).array_windows().any(|[one, next]| one != next)
    };
    // An answer that is the same for every output tells nothing, and counts as that.
    let correlations: Vec<f64> = (0..targets.columns)
        .filter(varies)
        .map(|example| correlation(pairs(example)).unwrap_or(0.0))
        .collect();
    let outcome = Outcome::new(name)
        .with_number("median", median(correlations.iter().copied()), "")
        .with_number("mean", average(correlations.iter().copied()), "")
        .with_number("pooled", correlation(all()).unwrap_or(f64::NAN), "")
        .with_number("error", mean_square_error(answers, targets), "");
    match task {
        Task::Edges(edges) if !edges.is_temporal() => {
            let hits = all().filter(|(answer, target)| *answer > 0.0 && *target > 0.0).count();
            let marked = all()
                .map(|(answer, target)| usize::from(answer > 0.0) + usize::from(target > 0.0))
                .sum::<usize>();
            outcome.with_number("f1", 2.0 * hits as f64 / marked as f64, "")
        }
        _ if task.classes().is_some() => {
            let is_right =
                |example| f64::from(greatest(answers.values(example)) == greatest(targets.values(example)));
            outcome.with_number("accuracy", average((0..targets.columns).map(is_right)), "")
        }
        _ => outcome,
    }
}
