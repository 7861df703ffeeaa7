use rand::RngExt;

use super::kernels::Choose;
use super::*;
use crate::expr::{Graph, Term, Variable};
use crate::lanes::{Job, Lanes, on_every_type};
use crate::random::{Generator, Key};

const STATES: usize = 4;
const NEURONS: usize = BLOCK + 37;

/// Terms that share parts, and that stay of moderate size.
fn random_terms(graph: &mut Graph, generator: &mut Generator) -> Vec<Term> {
    use Operation::*;
    let mut terms: Vec<Term> =
        (0..STATES as u32).map(|state| graph.variable(Variable::Signal(state))).collect();
    for _ in 0..generator.random_range(1..40) {
        let mut pick = || match generator.random_range(0..5) {
            0 => Term::Constant(generator.random_range(-2.0..2.0)),
            _ => terms[generator.random_range(0..terms.len())],
        };
        let (a, b, c) = (pick(), pick(), pick());
        let bounded = graph.unary(Tanh, b);
        let term = match generator.random_range(0..14) {
            0..3 => graph.add(a, b),
            3..5 => graph.subtract(a, b),
            5..8 => graph.multiply(a, bounded),
            8 => graph.select(terms[0], b, c),
            9 | 10 => {
                let divisor = graph.unary([Exp, Exprel][generator.random_range(0..2)], bounded);
                terms.extend(generator.random_bool(0.3).then_some(divisor));
                graph.divide(a, divisor)
            }
            11 => graph.binary([Min, Max][generator.random_range(0..2)], a, b),
            _ => graph.unary([Abs, Sin][generator.random_range(0..2)], a),
        };
        terms.push(term);
    }
    (0..STATES)
        .map(|_| terms[generator.random_range(0..terms.len()).max(generator.random_range(0..terms.len()))])
        .collect()
}

#[derive(Clone)]
struct Wide;

impl Job for Wide {
    type Output = Option<Kernels>;

    fn run<L: Lanes>(self) -> Option<Kernels> {
        (L::WIDTH == REGISTER).then(|| Choose.run::<L>())
    }
}

fn every_kernel() -> Vec<(bool, Kernels)> {
    on_every_type(Wide).into_iter().filter_map(|(fuses, kernels)| Some((fuses, kernels?))).collect()
}

#[test]
fn programs_that_overwrite_their_inputs_agree_with_plain_evaluation_on_every_instruction_set() {
    for seed in 0..300 {
        let (mut graph, mut generator) = (Graph::sampled(), Key::new(seed).generator());
        let terms = random_terms(&mut graph, &mut generator);
        let mut slots = Slots::default();
        let columns = [(); STATES].map(|()| slots.column());
        let outputs: Vec<(Term, Slot)> = terms.iter().copied().zip(columns).collect();
        let state =
            |variable| if let Variable::Signal(state) = variable { state as usize } else { unreachable!() };
        let program = compile(&graph, &outputs, Division::Folded, &mut slots, &mut |term, _| {
            Some(columns[state(graph.as_variable(term)?)])
        });
        let start = [(); STATES].map(|()| [(); NEURONS].map(|()| generator.random_range(-1.0..1.0)));
        let mut fused = None;
        for (fuses, kernels) in every_kernel() {
            let mut frame = Frame::new(&slots, NEURONS);
            columns
                .iter()
                .zip(&start)
                .for_each(|(slot, values)| frame.column_mut(*slot).copy_from_slice(values));
            for block in 0..frame.blocks() {
                let length = frame.block_length(block);
                Program { kernels, ..program.clone() }.run(&mut frame, block, length);
            }
            let found = columns.map(|slot| frame.column(slot).to_vec());
            for ((term, found), neuron) in
                terms.iter().zip(&found).flat_map(|pair| [0, 100, NEURONS - 1].map(|neuron| (pair, neuron)))
            {
                let plain = graph.evaluate(*term, &|variable| start[state(variable)][neuron]);
                assert!(
                    (found[neuron] - plain).abs() < 1e-12 * (1.0 + plain.abs()),
                    "seed {seed}: {} against {plain}",
                    found[neuron]
                );
            }
            assert!(!fuses || *fused.get_or_insert_with(|| found.clone()) == found, "seed {seed}");
        }
    }
}

#[test]
fn a_linear_update_is_one_instruction() {
    let mut graph = Graph::sampled();
    let [v, x, y] = [0, 1, 2].map(|state| graph.variable(Variable::Signal(state)));
    let (sum, shifted) = (graph.add(x, y), graph.add(v, Term::Constant(0.049)));
    let rate = graph.subtract(sum, shifted);
    let change = graph.divide(rate, Term::Constant(200.0));
    let next = graph.add(v, change);
    let column =
        |term| [v, x, y].iter().position(|known| *known == term).map(|state| Slot::Column(state as u32));
    let program = compile(
        &graph,
        &[(next, Slot::Column(0))],
        Division::Folded,
        &mut Slots::default(),
        &mut |term, _| column(term),
    );
    assert!(matches!(
        program.code[..],
        [Instruction { code: Code::Sum { linear: 3, products: 0, .. }, result: Slot::Column(0), .. }]
    ));
}

#[test]
fn the_other_kernels_agree_with_plain_loops() {
    let mut generator = Key::new(1).generator();
    let values: Vec<f64> = (0..PANEL * 9).map(|_| generator.random_range(-8..8).into()).collect();
    for (_, kernels) in every_kernel() {
        let plain = std::array::from_fn(|target| {
            (0..9).map(|source| values[source * PANEL + target] * values[source]).sum::<f64>()
        });
        assert_eq!((kernels.multiply)(&values, &values[..9]), plain);

        let mut slots = Slots::default();
        let slot = slots.column();
        let mut frame = Frame::new(&slots, 75);
        frame.padded_mut(slot).copy_from_slice(&[&values[..75], &[9.0; 5]].concat());
        let (mut flags, watched) = ([0; 10], Scaled { slot, factor: 1.0, offset: -5.0 });
        Program { code: Vec::new(), kernels }.scan(watched, &mut frame, 0, &mut flags);
        assert!((0..75).all(|neuron| (flags[neuron / 8] >> (neuron % 8) & 1 == 1) == (values[neuron] > 5.0)));

        let mut line = [1.0, 1e-200, -1e-310, 1e-100, 0.0, 0.0, 0.0, 0.0];
        assert!((kernels.inspect)(&mut line));
        assert_eq!(line[..4], [1.0, 0.0, 0.0, 1e-100]);
        assert!(
            !(kernels.inspect)(&mut [f64::NAN; REGISTER])
                && !(kernels.inspect)(&mut [f64::NEG_INFINITY; REGISTER])
        );
    }
}
