//! The stepper's order, on a made-up system whose solution is `x = 2 + sin t`, `z = cos t`:
//!
//! ```text
//! d/dt (x + x³) + x z = (1 + 3 (2 + sin t)²) cos t + (2 + sin t) cos t
//! z + z³ / 4 + x      = cos t + cos³ t / 4 + 2 + sin t
//! ```

use std::rc::Rc;

use super::rosenbrock::Rosenbrock;
use super::tableau::Order;
use super::*;
use crate::lanes::{Job, Lanes, Vector, Width, dispatch};

struct MadeUp<L: Lanes> {
    layout: Rc<Layout>,
    mass: Vector<L>,
}

fn forcing(time: f64) -> [f64; 2] {
    let (x, z) = (2.0 + time.sin(), time.cos());
    [(1.0 + 3.0 * x * x) * z + x * z, z + z.powi(3) / 4.0 + x]
}

impl<L: Lanes> System<L> for MadeUp<L> {
    fn layout(&self) -> &Rc<Layout> {
        &self.layout
    }

    fn mass(&self) -> &Vector<L> {
        &self.mass
    }

    fn accumulate(&mut self, Point { time, state, rate }: Point<L>, residual: &mut Residual<L>) {
        let (x, z, [first, second]) = (state[1], state[2], forcing(time.lane(0)));
        residual.flow[1] += rate[1] + x * z - first;
        residual.flow[2] += z + z * z * z / 4.0 + x - second;
        residual.charge[1] += x * x * x;
    }

    fn linearize(&mut self, point: Point<L>, _: Limiting, found: &mut Linearization<L>) {
        *found = Linearization::new(&self.layout);
        self.accumulate(point, &mut found.residual);
        let (x, z, time) = (point.state[1], point.state[2], point.time.lane(0));
        found.conductance[..4].copy_from_slice(&[z, L::splat(1.0), x, z * z * 0.75 + 1.0]);
        found.capacitance[0] = x * x * 3.0;
        let (sine, cosine, x) = (time.sin(), time.cos(), 2.0 + time.sin());
        found.drift[1] = L::splat((1.0 + 3.0 * x * x + x) * sine - (6.0 * x + 1.0) * cosine * cosine);
        found.drift[2] = L::splat((1.0 + 0.75 * cosine * cosine) * sine - cosine);
    }

    fn distrust(&mut self, _: &[L]) -> L {
        L::splat(0.0)
    }

    fn enter(&mut self, _: usize, _: f64) -> Stretch {
        unreachable!("the test takes its own steps")
    }

    fn hold_inputs(&mut self, _: &[(usize, f64)]) {}

    fn set_resting(&mut self, _: Option<f64>) {}
}

/// Takes this many equal steps to t = 1.
struct FixedSteps(u32, Order);

impl Job for FixedSteps {
    /// The error at the end, and the largest of the dense output.
    type Output = [f64; 2];

    fn run<L: Lanes>(self) -> [f64; 2] {
        let layout = Rc::new(Layout {
            roles: vec![Role::Supply, Role::Controlled(1.0), Role::Controlled(1.0)],

            pattern: Pattern::new(&[false, true, true], &[(1, 1), (2, 1), (1, 2), (2, 2)]),
            charge_places: vec![Place { index: 0, row: 1, column: 1 }],
            strays: Vec::new(),
            is_linear: false,
            has_junctions: false,
            has_corners: false,
            can_ring: false,
            is_passive: true,
            is_driven: true,
        });
        let mut system = MadeUp { layout: layout.clone(), mass: Vector::<L>::zeros(5) };
        system.mass[0] = L::splat(1.0);
        let plan = Lu::default().plan(&layout.pattern, &[9.0, 1.0, 2.0, 1.0]).unwrap();
        let mut stepper = Rosenbrock::new(&layout, self.1, plan, L::splat(1.0));
        stepper.state.set_lane(0, &[0.0, 2.0, 1.0]);
        stepper.charge.set_lane(0, &[0.0, 8.0, 0.0]);
        let miss =
            |state: &[f64], time: f64| (state[1] - 2.0 - time.sin()).abs().max((state[2] - time.cos()).abs());
        let (step, mut state, mut dense) = (1.0 / f64::from(self.0), [0.0; 3], 0.0_f64);
        for time in (0..self.0).map(|index| f64::from(index) * step) {
            stepper.linearize(&mut system, L::splat(time));
            stepper.factor(&system, L::splat(step));
            stepper.attempt(&mut system, L::splat(time), L::splat(step), L::splat(1.0), L::splat(0.0));
            stepper.interpolate(&[0]);
            stepper.state_at(0, 0.4, &mut state);
            dense = dense.max(miss(&state, time + 0.4 * step));
            stepper.advance(L::splat(1.0));
        }
        stepper.state.read_lane(0, &mut state);
        [miss(&state, 1.0), dense]
    }
}

#[test]
fn steps_converge_at_their_order_and_dense_output_at_one_less() {
    for (order, expected) in [(Order::Fourth, 4.0), (Order::Fifth, 5.0)] {
        let [coarse, fine] = [16, 32].map(|steps| dispatch(Width::One, FixedSteps(steps, order)));
        let [at_end, dense] = [0, 1].map(|which| (coarse[which] / fine[which]).log2());
        assert!(
            at_end > expected - 0.3 && dense > expected - 1.2 && fine[0] < 1e-6,
            "orders {at_end} and {dense}, errors {fine:?}"
        );
    }
}
