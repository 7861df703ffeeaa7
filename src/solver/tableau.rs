//! The coefficients of two stiffly accurate Rosenbrock methods: RODAS, of order four (E. Hairer and G. Wanner),
//! and Rodas5P, of order five (G. Steinebach). Each has dense output of one order less, and here gains one more
//! stage that checks that output.

pub(super) const MOST_STAGES: usize = 8;
/// The index of the checking stage in either method.
pub(super) const CHECK: usize = MOST_STAGES;

/// One weight for each stage's increment.
pub(super) type Weights = [f64; MOST_STAGES];

#[derive(Clone, Copy)]
pub(super) struct Stage {
    /// The stage's time, as a fraction of the step.
    pub time: f64,
    /// The weight of `df/dt`.
    pub drift: f64,
    pub state: Weights,
    pub rate: Weights,
}

pub(super) struct Tableau {
    /// The last stage's increment is the error estimate.
    pub count: usize,
    pub gamma: f64,
    pub stages: [Stage; CHECK + 1],
    pub solution: Weights,
    /// The dense output's coefficients of θ, θ², θ³ and θ⁴.
    pub powers: [Weights; 4],
}

const fn padded(weights: &[f64]) -> Weights {
    let mut row = [0.0; MOST_STAGES];
    row.split_at_mut(weights.len()).0.copy_from_slice(weights);
    row
}

const fn stage(time: f64, drift: f64, state: &[f64], rate: &[f64]) -> Stage {
    Stage { time, drift, state: padded(state), rate: padded(rate) }
}

/// `dense` holds the weights in `x(θ) = (1 - θ) x0 + θ (x1 + (1 - θ) (d1 + θ (d2 + θ d3)))`.
///
/// The checking stage takes its state and rate from that output, so its increment is the Newton correction
/// which the output needs there. The method's own estimate is blind to this error in algebraic and stiff
/// unknowns, which it gets right at the end of a step however long. It is taken at `theta`, near which
/// that error is largest.
const fn tableau(published: &[Stage], dense: [&[f64]; 3], theta: f64) -> Tableau {
    let (count, [d1, d2, d3]) = (published.len(), [padded(dense[0]), padded(dense[1]), padded(dense[2])]);
    let mut stages = [stage(theta, 0.0, &[], &[]); CHECK + 1];
    stages.split_at_mut(count).0.copy_from_slice(published);
    let (mut solution, mut powers) = (published[count - 1].state, [[0.0; MOST_STAGES]; 4]);
    solution[count - 1] = 1.0;
    let mut j = 0;
    while j < count {
        let [c1, c2, c3, c4] = [solution[j] + d1[j], d2[j] - d1[j], d3[j] - d2[j], -d3[j]];
        [powers[0][j], powers[1][j], powers[2][j], powers[3][j]] = [c1, c2, c3, c4];
        stages[CHECK].state[j] = theta * (c1 + theta * (c2 + theta * (c3 + theta * c4)));
        stages[CHECK].rate[j] = -(c1 + theta * (2.0 * c2 + theta * (3.0 * c3 + theta * 4.0 * c4)));
        j += 1;
    }
    Tableau { count, gamma: published[0].drift, stages, solution, powers }
}

#[rustfmt::skip]
pub(super) const FOURTH_ORDER: Tableau = {
    const LAST: [f64; 5] = [1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895, 1.0];
    tableau(
        &[
            stage(0.0, 0.25, &[], &[]),
            stage(0.386, -0.1043, &[1.544], &[-5.6688]),
            stage(0.21, 0.1035, &[0.9466785280815826, 0.2557011698983284], &[-2.430093356833875, -0.2063599157091915]),
            stage(0.63, -0.0362,
                &[3.314825187068521, 2.896124015972201, 0.9986419139977817],
                &[-0.1073529058151375, -9.594562251023355, -20.47028614809616]),
            stage(1.0, 0.0, LAST.split_at(4).0,
                &[7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616]),
            stage(1.0, 0.0, &LAST,
                &[8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054]),
        ],
        [
            &[10.12623508344586, -7.487995877610167, -34.80091861555747, -7.992771707568823, 1.025137723295662],
            &[-0.6762803392801253, 6.087714651680015, 16.43084320892478, 24.76722511418386, -6.594389125716872],
            &[],
        ],
        0.2,
    )
};

#[rustfmt::skip]
pub(super) const FIFTH_ORDER: Tableau = {
    const LAST: [f64; 7] =
        [-7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256, 0.030198172008377946, 1.0, 1.0];
    tableau(
        &[
            stage(0.0, 0.21193756319429014, &[], &[]),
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
            stage(1.0, 0.0, LAST.split_at(5).0,
                &[24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125, -0.6610691825249471]),
            stage(1.0, 0.0, LAST.split_at(6).0,
                &[30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783, -19.097331116725623,
                  -28.087943162872662]),
            stage(1.0, 0.0, &LAST,
                &[37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047, -40.06618937091002,
                  -54.66780262877968, -9.48861652309627]),
        ],
        [
            &[25.948786856663858, -2.5579724845846235, 10.433815404888879, -2.3679251022685204,
              0.524948541321073, 1.1241088310450404, 0.4272876194431874, -0.17202221070155493],
            &[-9.91568850695171, -0.9689944594115154, 3.0438037242978453, -24.495224566215796,
              20.176138334709044, 15.98066361424651, -6.789040303419874, -6.710236069923372],
            &[11.419903575922262, 2.8879645146136994, 72.92137995996029, 80.12511834622643,
              -52.072871366152654, -59.78993625266729, -0.15582684282751913, 4.883087185713722],
        ],
        0.45,
    )
};

/// Which of the two methods a system is stepped with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Order {
    Fourth,
    Fifth,
}

impl Order {
    /// A step cannot move a conducting junction by much more than half a thermal voltage, whatever the order.
    /// Where that sets the pace, the method with fewer stages is the cheaper.
    pub fn choose(has_junctions: bool, tolerance: f64) -> Self {
        if has_junctions && tolerance >= 1e-5 { Self::Fourth } else { Self::Fifth }
    }

    pub const fn tableau(self) -> &'static Tableau {
        match self {
            Self::Fourth => &FOURTH_ORDER,
            Self::Fifth => &FIFTH_ORDER,
        }
    }
}
