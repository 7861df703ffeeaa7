//! Who connects to whom, and with what values.
//!
//! Each target draws its sources from a stream of its own. So a thread can wire its share alone, and can go
//! over it twice, to count and then to fill, without keeping a list of pairs.

use rand::RngExt;
use rand_distr::Exp1;

use super::chance::Sampler;
use super::clock::Clock;
use super::machine::{BLOCK, Batch, Division};
use super::synapses::Tally;
use crate::error::Mistake;
use crate::expr::Term;
use crate::model::network::{Algebra, Connection, Effect, Lattice, Law, Leaf, Network, Projection};

#[derive(Clone)]
enum Feed {
    Source,
    Target,
    Distance,
    Drawn(Sampler),
}

/// The place in [`Wiring::values`] of the weights, and of the delays. A synapse's other variables follow.
pub(super) const WEIGHT: usize = 0;
pub(super) const DELAY: usize = 1;

#[derive(Clone)]
pub(super) struct Wiring<'n> {
    pub projection: &'n Projection,
    /// Of the source and of the target.
    lattices: [Lattice; 2],
    /// The weight, the delay and the other starting values, where all synapses have the same.
    pub constants: Vec<Option<f64>>,
    formulas: Batch<Feed>,
    /// Above zero for the candidates that a kernel keeps.
    lottery: Batch<Feed>,
    /// Those of the last target, counted from the first that the projection selects.
    pub sources: Vec<u32>,
    /// For each source, the values that are not constants.
    pub values: Vec<Vec<f64>>,
    is_taken: Vec<bool>,
    /// Whether a kernel has met a probability that is not a number.
    has_undefined_chance: bool,
    /// What [`survey`](Self::survey) found: the synapses of a kernel, and the longest scattered delay in steps.
    surveyed_count: Option<f64>,
    surveyed_lag: u16,
}

impl<'n> Wiring<'n> {
    pub fn new(network: &Network, algebra: &mut Algebra, projection: &'n Projection) -> Self {
        let mut terms = vec![projection.weight, projection.delay.0];
        if let Effect::Rules(synapse) = &projection.effect {
            terms.extend(synapse.variables[1..].iter().map(|variable| variable.initial));
        }
        let mut constants: Vec<Option<f64>> = terms.iter().map(|term| term.constant()).collect();
        let mut lottery = Vec::new();
        match &projection.connection {
            Connection::Matrix(_) => constants[WEIGHT] = None,
            Connection::List(rows) => {
                constants[WEIGHT] = constants[WEIGHT].filter(|_| rows.iter().all(|row| row[2] == 1.0));
                constants[DELAY] = constants[DELAY].filter(|_| rows.iter().all(|row| row[3].is_nan()));
            }
            Connection::Kernel { probability, .. } if *probability != Term::ONE => {
                let drawn = algebra.add_leaf(Leaf::Frozen(Law::Uniform, projection.key.named("lottery")));
                lottery.push(algebra.graph.subtract(*probability, drawn));
            }
            _ => {}
        }
        let batch = |terms: &[Term]| {
            Batch::dividing(Division::Kept, &algebra.graph, terms, |term| {
                Some(match algebra.leaf(term)? {
                    Leaf::Source => Feed::Source,
                    Leaf::Distance => Feed::Distance,
                    Leaf::Frozen(law, key) => Feed::Drawn(Sampler::new(law, key)),
                    _ => Feed::Target,
                })
            })
        };
        Self {
            projection,
            lattices: [&projection.from, &projection.to]
                .map(|end| network.population(end.population).lattice),
            formulas: batch(&terms),
            lottery: batch(&lottery),
            sources: Vec::new(),
            values: vec![Vec::new(); constants.len()],
            constants,
            is_taken: Vec::new(),
            has_undefined_chance: false,
            surveyed_count: None,
            surveyed_lag: 0,
        }
    }

    /// Wires some targets, always the same, to learn what only formulas can tell.
    pub fn survey(&mut self, clock: Clock) -> Result<(), Mistake> {
        /// How many synapses are considered, if that leaves enough targets.
        const EFFORT: f64 = 1e5;
        /// Past these a single target takes much memory, and it is not yet known that there is any.
        const MOST_CANDIDATES: f64 = 1e6;
        const MOST_SOURCES: usize = 100_000_000;
        let (targets, is_scattered) = (self.projection.to.range.clone(), self.constants[DELAY].is_none());
        let candidates = self.expected_count() / targets.len() as f64;
        if (self.lottery.is_empty() && !is_scattered)
            || candidates > MOST_CANDIDATES
            || self.projection.from.range.len() > MOST_SOURCES
        {
            return Ok(());
        }
        let (count, mut found) = (((EFFORT / candidates) as usize).clamp(16, 4096).min(targets.len()), 0);
        for number in 0..count {
            // One from each stretch, at a place that does not keep to a column of a grid.
            let [first, end] = [number, number + 1].map(|edge| edge * targets.len() / count);
            let offset = self
                .projection
                .key
                .named("survey")
                .at(number as u64)
                .generator()
                .random_range(0..(end - first) as u32);
            let target = targets.start + first + offset as usize;
            self.connect(target);
            self.weigh(target)?;
            found += self.sources.len();
            for synapse in (0..self.sources.len()).filter(|_| is_scattered) {
                self.surveyed_lag = self.surveyed_lag.max(Tally::default().delay(self, synapse, clock)?);
            }
        }
        self.surveyed_count =
            (!self.lottery.is_empty()).then(|| found as f64 * targets.len() as f64 / count as f64);
        Ok(())
    }

    /// The longest delay in steps, as far as it is known.
    pub fn expected_lag(&self, clock: Clock) -> f64 {
        self.constants[DELAY].map_or(self.surveyed_lag.into(), |delay| clock.nearest(delay).0)
    }

    pub fn target_population_size(&self) -> usize {
        self.lattices[1].columns * self.lattices[1].rows
    }

    /// How many synapses there will be, on average. For a kernel that was not surveyed, how many it will consider.
    pub fn expected_count(&self) -> f64 {
        let [sources, targets] =
            [&self.projection.from, &self.projection.to].map(|end| end.range.len() as f64);
        let [from, to] = self.lattices;
        match &self.projection.connection {
            Connection::OneToOne => targets,
            Connection::AllToAll => sources * targets,
            Connection::Probability(probability) => probability * sources * targets,
            Connection::InDegree(count) => *count as f64 * targets,
            Connection::Kernel { radius, .. } => {
                let across =
                    |from: usize, to: usize| (2.0 * radius * from as f64 / to as f64 + 1.0).min(from as f64);
                let candidates = sources.min(across(from.columns, to.columns) * across(from.rows, to.rows));
                self.surveyed_count.unwrap_or(candidates * targets)
            }
            Connection::Matrix(rows) => rows.numbers.iter().filter(|factor| **factor != 0.0).count() as f64,
            Connection::List(rows) => rows.len() as f64,
        }
    }

    /// Finds the sources of one neuron of the target population.
    pub fn connect(&mut self, target: usize) {
        let Projection { from, to, connection, key, .. } = self.projection;
        let (count, row) = (from.range.len() as u32, target - to.range.start);
        let is_own =
            !self.projection.allows_self && from.population == to.population && from.range.contains(&target);
        let own = is_own.then(|| (target - from.range.start) as u32);
        let mut generator = key.named("wiring").at(target as u64).generator();
        self.sources.clear();
        match connection {
            Connection::OneToOne => self.sources.push(row as u32),
            Connection::AllToAll | Connection::Probability(1.0) => self.sources.extend(0..count),
            Connection::Probability(0.0) => {}
            Connection::Probability(probability) => {
                // The gaps between successes are geometric: exponential numbers, rounded down.
                let (scale, mut next) = (-libm::log1p(-probability).recip(), 0);
                loop {
                    next += (scale * generator.sample::<f64, _>(Exp1)).min(count.into()) as i64;
                    if next >= count.into() {
                        break;
                    }
                    self.sources.push(next as u32);
                    next += 1;
                }
            }
            Connection::InDegree(degree) => {
                // Floyd's way to draw without replacement.
                let choices = count - u32::from(is_own);
                self.is_taken.resize(count as usize, false);
                for last in choices - *degree as u32..choices {
                    let drawn = generator.random_range(0..=last);
                    let source = if self.is_taken[drawn as usize] { last } else { drawn };
                    self.is_taken[source as usize] = true;
                    self.sources.push(source);
                }
                for source in &mut self.sources {
                    self.is_taken[*source as usize] = false;
                    *source += u32::from(own.is_some_and(|own| *source >= own));
                }
            }
            Connection::Kernel { radius, .. } => self.neighbours(target, *radius, own),
            Connection::Matrix(rows) => {
                let factors = &rows.numbers[row * rows.width..][..rows.width];
                self.sources.extend((0..count).filter(|source| factors[*source as usize] != 0.0));
            }
            Connection::List(rows) => self.sources.extend(listed(rows, row).iter().map(|row| row[0] as u32)),
        }
        if is_own {
            self.sources.retain(|source| Some(*source) != own);
        }
    }

    fn neighbours(&mut self, target: usize, radius: f64, own: Option<u32>) {
        let ([from, to], selected) = (self.lattices, self.projection.from.range.clone());
        let reach = radius * (1.0 + 1e-9);
        let along = |place: usize, from: usize, size: usize| {
            let edge = |offset: f64| {
                (place as f64 + 0.5 + offset.clamp(-(size as f64), size as f64)) * from as f64 / size as f64
                    - 0.5
            };
            let (first, last, from) = (edge(-reach).ceil() as i64, edge(reach).floor() as i64, from as i64);
            let span = if to.wraps {
                first..(last + 1).min(first + from)
            } else {
                first.max(0)..(last + 1).min(from)
            };
            span.map(move |index| index.rem_euclid(from) as usize)
        };
        for row in along(target / to.columns, from.rows, to.rows) {
            let sources = along(target % to.columns, from.columns, to.columns)
                .map(|column| row * from.columns + column);
            let near = sources
                .filter(|source| selected.contains(source) && distance([from, to], *source, target) <= reach);
            self.sources.extend(near.map(|source| (source - selected.start) as u32));
        }
        if !self.lottery.is_empty() {
            let mut luck = [Vec::new()];
            evaluate(&mut self.lottery, self.lattices, (selected.start, &self.sources), target, &mut luck);
            self.has_undefined_chance |=
                luck[0].iter().zip(&self.sources).any(|(luck, source)| luck.is_nan() && Some(*source) != own);
            let mut luck = luck[0].iter();
            self.sources.retain(|_| luck.next().is_some_and(|luck| *luck > 0.0));
        }
    }

    /// Works out the values of the synapses that [`connect`](Self::connect) has just found.
    pub fn weigh(&mut self, target: usize) -> Result<(), Mistake> {
        let Projection { from, to, connection, name, .. } = self.projection;
        if self.has_undefined_chance {
            return Err(Mistake::new(
                name.span,
                format!("the `probability` of `{}` is not a number for some of its neurons", name.text),
            ));
        }
        if self.constants.iter().all(Option::is_some) {
            return Ok(());
        }
        evaluate(
            &mut self.formulas,
            self.lattices,
            (from.range.start, &self.sources),
            target,
            &mut self.values,
        );
        let row = target - to.range.start;
        for (synapse, &source) in self.sources.iter().enumerate() {
            match connection {
                Connection::Matrix(rows) => {
                    self.values[WEIGHT][synapse] *= rows.numbers[row * rows.width + source as usize]
                }
                Connection::List(rows) => {
                    let rows = listed(rows, row);
                    let [.., factor, delay] = rows[rows.partition_point(|row| row[0] < source.into())];
                    self.values[WEIGHT][synapse] *= factor;
                    if !delay.is_nan() {
                        self.values[DELAY][synapse] = delay;
                    }
                }
                _ => break,
            }
        }
        if self.values.iter().flatten().all(|value| value.is_finite()) {
            return Ok(());
        }
        Err(Mistake::new(
            name.span,
            format!(
                "`{}` gives a synapse onto neuron {target} a value that is not a finite number",
                name.text
            ),
        ))
    }

    /// One value of a synapse that has just been weighed.
    #[inline]
    pub fn value(&self, which: usize, synapse: usize) -> f64 {
        self.constants[which].unwrap_or_else(|| self.values[which][synapse])
    }

    /// The source, the target and the starting weight of every synapse, counted within their populations.
    pub fn list(&mut self) -> Result<Vec<(usize, usize, f64)>, Mistake> {
        let mut synapses = Vec::new();
        for target in self.projection.to.range.clone() {
            self.connect(target);
            self.weigh(target)?;
            let first = self.projection.from.range.start;
            synapses.extend(
                self.sources
                    .iter()
                    .enumerate()
                    .map(|(synapse, source)| (first + *source as usize, target, self.value(WEIGHT, synapse))),
            );
        }
        Ok(synapses)
    }
}

fn listed(rows: &[[f64; 4]], target: usize) -> &[[f64; 4]] {
    let rest = &rows[rows.partition_point(|row| row[1] < target as f64)..];
    &rest[..rest.partition_point(|row| row[1] == target as f64)]
}

/// In spacings of the target's lattice, over which the source's is stretched.
fn distance([from, to]: [Lattice; 2], source: usize, target: usize) -> f64 {
    let gap = |source: usize, from: usize, target: usize, size: usize| {
        let gap = ((source as f64 + 0.5) * size as f64 / from as f64 - (target as f64 + 0.5)).abs();
        if to.wraps { gap.min(size as f64 - gap) } else { gap }
    };
    let across = gap(source % from.columns, from.columns, target % to.columns, to.columns);
    let down = gap(source / from.columns, from.rows, target / to.columns, to.rows);
    (across * across + down * down).sqrt()
}

fn evaluate(
    batch: &mut Batch<Feed>,
    lattices: [Lattice; 2],
    (first, sources): (usize, &[u32]),
    target: usize,
    lists: &mut [Vec<f64>],
) {
    lists.iter_mut().for_each(Vec::clear);
    for (number, sources) in sources.chunks(BLOCK).enumerate() {
        batch.run(sources.len(), |feed, values| {
            let pairs = values.iter_mut().zip(sources.iter().map(|source| first + *source as usize));
            match feed {
                Feed::Source => pairs.for_each(|(value, source)| *value = source as f64),
                Feed::Distance => {
                    pairs.for_each(|(value, source)| *value = distance(lattices, source, target))
                }
                Feed::Target => values.fill(target as f64),
                Feed::Drawn(sampler) => sampler.fill([target as u64, number as u64], values),
            }
        });
        lists
            .iter_mut()
            .zip(batch.outputs(sources.len()))
            .for_each(|(list, values)| list.extend_from_slice(values));
    }
}
