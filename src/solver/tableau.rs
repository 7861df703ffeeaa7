//! The coefficients of Rodas5P, a stiffly accurate Rosenbrock method of order five with dense output of order
//! four (G. Steinebach, BIT Numerical Mathematics 63, 2023), and of one more stage that checks that output.

pub(super) const GAMMA: f64 = 0.21193756319429014;
/// Those of the method proper. The last one's increment is the error estimate.
pub(super) const STAGES: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Stage {
    /// The stage's time, as a fraction of the step.
    pub time: f64,
    /// The weight of `df/dt`.
    pub drift: f64,
    /// The weights of earlier increments in the stage's state.
    pub state: [f64; STAGES],
    /// Their weights in its rate.
    pub rate: [f64; STAGES],
}

const fn padded(weights: &[f64]) -> [f64; STAGES] {
    let mut row = [0.0; STAGES];
    row.split_at_mut(weights.len()).0.copy_from_slice(weights);
    row
}

const fn stage(time: f64, drift: f64, state: &[f64], rate: &[f64]) -> Stage {
    Stage { time, drift, state: padded(state), rate: padded(rate) }
}

/// The weights of the increments in the new state. The last three stages each use as many as they have.
pub(super) const SOLUTION: [f64; STAGES] = [
    -7.502846399306121,
    2.561846144803919,
    -11.627539656261098,
    -0.18268767659942256,
    0.030198172008377946,
    1.0,
    1.0,
    1.0,
];

/// `x(θ) = (1 - θ) x0 + θ (x1 + (1 - θ) (d1 + θ (d2 + θ d3)))`; these are the weights in `d1`, `d2` and `d3`.
#[rustfmt::skip]
const DENSE: [[f64; STAGES]; 3] = [
    [25.948786856663858, -2.5579724845846235, 10.433815404888879, -2.3679251022685204,
     0.524948541321073, 1.1241088310450404, 0.4272876194431874, -0.17202221070155493],
    [-9.91568850695171, -0.9689944594115154, 3.0438037242978453, -24.495224566215796,
     20.176138334709044, 15.98066361424651, -6.789040303419874, -6.710236069923372],
    [11.419903575922262, 2.8879645146136994, 72.92137995996029, 80.12511834622643,
     -52.072871366152654, -59.78993625266729, -0.15582684282751913, 4.883087185713722],
];

/// The weights of the increments in the coefficients of θ, θ², θ³ and θ⁴.
pub(super) const POWERS: [[f64; STAGES]; 4] = {
    let mut powers = [[0.0; STAGES]; 4];
    let mut j = 0;
    while j < STAGES {
        powers[0][j] = SOLUTION[j] + DENSE[0][j];
        powers[1][j] = DENSE[1][j] - DENSE[0][j];
        powers[2][j] = DENSE[2][j] - DENSE[1][j];
        powers[3][j] = -DENSE[2][j];
        j += 1;
    }
    powers
};

/// A stage whose state and rate are those of the dense output at `θ`, so that its increment is the Newton
/// correction which that output needs there. The method's own estimate is blind to this error in algebraic
/// and stiff unknowns, which it gets right at the end of a step however long.
const fn check(theta: f64) -> Stage {
    let mut check = stage(theta, 0.0, &[], &[]);
    let mut j = 0;
    while j < STAGES {
        let [c1, c2, c3, c4] = [POWERS[0][j], POWERS[1][j], POWERS[2][j], POWERS[3][j]];
        check.state[j] = theta * (c1 + theta * (c2 + theta * (c3 + theta * c4)));
        check.rate[j] = -(c1 + theta * (2.0 * c2 + theta * (3.0 * c3 + theta * 4.0 * c4)));
        j += 1;
    }
    check
}

#[rustfmt::skip]
pub(super) const TABLEAU: [Stage; STAGES + 1] = [
    stage(0.0, GAMMA, &[], &[]),
    stage(0.6358126895828704, -0.42387512638858027, &[3.0], &[-14.155112264123755]),
    stage(0.4095798393397535, -0.3384627126235924,
        &[2.849394379747939, 0.45842242204463923],
        &[-17.97296035885952, -2.859693295451294]),
    stage(0.9769306725060716, 1.8046452872882734,
        &[-6.954028509809101, 2.489845061869568, -10.358996098473584],
        &[147.12150275711716, -1.41221402718213, 71.68940251302358]),
    stage(0.4288403609558664, 2.325825639765069,
        &[2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641],
        &[165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306]),
    stage(1.0, 0.0, SOLUTION.split_at(5).0,
        &[24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125, -0.6610691825249471]),
    stage(1.0, 0.0, SOLUTION.split_at(6).0,
        &[30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783, -19.097331116725623,
          -28.087943162872662]),
    stage(1.0, 0.0, SOLUTION.split_at(7).0,
        &[37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047, -40.06618937091002,
          -54.66780262877968, -9.48861652309627]),
    check(0.25),
];
