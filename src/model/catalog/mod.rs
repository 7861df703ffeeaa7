//! Every kind of thing that a model can hold, with its fields, units, ranges and defaults.

mod fields;
mod parts;

use self::fields::*;
use self::parts::*;
use super::network::{Direction, Method};
use super::schema::{Field, Holds, Measured, Range, RowColumn, Schema};
use crate::expr::Unit;

/// 27 °C, as in SPICE.
pub(super) const ROOM_TEMPERATURE: f64 = 300.15;

/// The error allowed in each time step, relative to each signal's swing.
pub(crate) const TOLERANCE: f64 = 3e-4;

/// The least resistance between a potentiometer's wiper and either end, as a fraction of its total.
pub(crate) const END_RESISTANCE: f64 = 1e-6;

/// The kinds of neuron that can stand for the units of a trained network.
pub(crate) const HOSTS: [&str; 3] = ["rate", "spiking", "integrating"];

const BETWEEN: Field = Field::new("between", Holds::NodePair);
/// How many of the element stand in parallel.
const COPIES: Field = positive("copies", ONE).or(1.0);
const DEVICE_AREA: Field = positive("area", ONE).or(1.0);
const OWN_TEMPERATURE: Field = temperature("temperature").optional();
const DELAY: Field = signed("delay", SECOND).or(0.0);
const ANALYSIS: Field = Field::new("analysis", Holds::Label).optional();

const fn source(first: &'static str, second: &'static str, unit: Unit) -> [Field; 7] {
    [
        node(first),
        node(second),
        Field::new("wave", Holds::Item(WAVES, Some(unit))),
        signed("dc", unit).optional(),
        signed("ac", unit).or(0.0),
        signed("ac_phase_deg", ONE).or(0.0),
        COPIES,
    ]
}

const PARAMS: Field = Field::new("params", Holds::Bindings).optional();
const INITIAL: Field = Field::new("initial", Holds::Bindings).optional();
const METHOD: Field = Field::new("method", Holds::Choice(&Method::NAMES)).optional();
const EVENTS: Field = Field::new("events", Holds::Records(Kind::Event)).optional();
const COLUMNS: [Field; 1] = [positive("columns", ONE).optional()];

const fn statements(name: &'static str) -> Field {
    Field::new(name, Holds::Statements).optional()
}

const fn formula(name: &'static str) -> Field {
    Field::new(name, Holds::Formula).optional()
}

const SPIKES: &[RowColumn] = &[
    RowColumn::new("neuron", Measured::In(ONE)).also(&[
        "neurons", "i", "id", "ids", "index", "node", "nodeid", "nodeids", "sender", "senders", "unit",
        "cell",
    ]),
    SAMPLES[0],
];

const SYNAPSES: &[RowColumn] = &[
    RowColumn::new("source", Measured::In(ONE)).also(&["sources", "pre", "from", "i"]),
    RowColumn::new("target", Measured::In(ONE)).also(&["targets", "post", "to", "j"]),
    RowColumn::new("weight", Measured::Any).also(&["weights", "w"]).or(1.0),
    RowColumn::new("delay", Measured::In(SECOND)).also(&["delays", "d"]).or(f64::NAN),
];

const TIMES: &[RowColumn] = &[SAMPLES[0]];
const SAMPLES: &[RowColumn] = &[
    RowColumn::new("time", Measured::In(SECOND)).also(&["t", "times", "timestamp", "timestamps"]),
    RowColumn::new("value", Measured::Level).also(&["values", "level", "y"]),
];

const SKIP: Field = free("skip").optional();
const UNTIL: Field = free("until").optional();
const STATISTIC: [Field; 4] = [signal("signal"), SKIP, UNTIL, ANALYSIS];
const AT_MOMENT: [Field; 3] = [signal("signal"), moment("moment"), ANALYSIS];
const CROSSING: [Field; 4] =
    [signal("signal"), free("level"), ranged("nth", ONE, Range::Whole).or(1.0), free("after").optional()];

const VARY: Field = Field::new("vary", Holds::Labels).optional();

macro_rules! list {
    ($name:ident [$($kind:ident)+]) => {
        pub(crate) const $name: &[Kind] = &[$(Kind::$kind),+];
    };
    ([$($kind:ident)+]) => {};
}

/// Declares [`Kind`], the lists of kinds that may stand in each place, and each kind's schema.
macro_rules! catalog {
    ($($($list:ident)? { $($kind:ident $(as $name:literal)?: $fields:expr,)+ })+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Kind { $($($kind,)+)+ }

        $(list!($($list)? [$($kind)+]);)+

        impl Kind {
            pub fn schema(self) -> &'static Schema {
                match self {
                    $($(Self::$kind => &const {
                        Schema { kind: Self::$kind, name: [$($name,)? stringify!($kind)][0], fields: &const { $fields } }
                    },)+)+
                }
            }
        }
    };
}

catalog! {
    ELEMENTS {
        Resistor: [
            BETWEEN,
            Field::new("value", Holds::Varying(Measured::In(OHM), Range::Any)),
            signed("tc1", PER_KELVIN).or(0.0),
            signed("tc2", PER_KELVIN.power(2)).or(0.0),
            OWN_TEMPERATURE,
            COPIES,
        ],
        Capacitor: [BETWEEN, signed("value", FARAD), signed("initial", VOLT).optional(), COPIES],
        Inductor: [BETWEEN, signed("value", Unit::HENRY), signed("initial", AMPERE).optional(), COPIES],
        Coupling: [Field::new("inductors", Holds::InductorPair), ranged("value", ONE, Range::Within(-1.0, 1.0))],
        Potentiometer: [
            node("start"),
            node("wiper"),
            node("end").optional(),
            positive("total", OHM),
            Field::new("position", Holds::Varying(Measured::In(ONE), Range::Within(0.0, 1.0))),
            COPIES,
        ],
        Voltage: source("plus", "minus", VOLT),
        Current: source("from", "to", AMPERE),
        Switch: [BETWEEN, signal("control"), part(&[Kind::SwitchPart]), Field::new("closed", Holds::Flag).optional(), COPIES],
        Diode: [node("anode"), node("cathode"), part(&[Kind::DiodePart, Kind::Led]), DEVICE_AREA, OWN_TEMPERATURE, COPIES],
        Transistor: [
            node("collector"),
            node("base"),
            node("emitter"),
            node("substrate").optional(),
            part(&[Kind::Npn, Kind::Pnp]),
            DEVICE_AREA,
            OWN_TEMPERATURE,
            COPIES,
        ],
        Mosfet: [
            node("drain"),
            node("gate"),
            node("source"),
            node("bulk"),
            part(&[Kind::Nmos, Kind::Pmos, Kind::NmosEkv, Kind::PmosEkv]),
            positive("w", METRE).or(1e-4),
            positive("l", METRE).or(1e-4),
            effect("ad", AREA),
            effect("as", AREA),
            effect("pd", METRE),
            effect("ps", METRE),
            effect("nrd", ONE).or(1.0),
            effect("nrs", ONE).or(1.0),
            OWN_TEMPERATURE,
            COPIES,
        ],
        Jfet: [node("drain"), node("gate"), node("source"), part(&[Kind::Njf, Kind::Pjf]), DEVICE_AREA, OWN_TEMPERATURE, COPIES],
        Instance: [
            Field::new("of", Holds::Label),
            Field::new("pins", Holds::Labels),
            PARAMS,
            COPIES,
        ],
    }
    PARTS {
        DiodePart as "Diode": diode(1e-14, 1.0),
        Led: diode(1e-18, 2.0),
        Npn: BIPOLAR,
        Pnp: BIPOLAR,
        Nmos: MOS,
        Pmos: MOS,
        NmosEkv: EKV,
        PmosEkv: EKV,
        Njf: JUNCTION_FET,
        Pjf: JUNCTION_FET,
        SwitchPart as "Switch": [
            free("threshold").or(0.0),
            Field::new("hysteresis", Holds::Constant(Measured::Any, Range::NotNegative)).or(0.0),
            positive("on", OHM).or(1.0),
            positive("off", OHM).or(1e12),
        ],
    }
    WAVES {
        Dc: [level("value")],
        Pulse: [
            level("low").or(0.0),
            level("high"),
            DELAY,
            effect("rise", SECOND),
            effect("fall", SECOND),
            effect("width", SECOND).optional(),
            positive("period", SECOND).optional(),
            ranged("count", ONE, Range::Whole).optional(),
        ],
        Sine: [
            level("offset").or(0.0),
            level("amplitude"),
            ranged("frequency", HERTZ, Range::NotNegative),
            DELAY,
            signed("damping", HERTZ).or(0.0),
            signed("phase_deg", ONE).or(0.0),
        ],
        Exp: [
            level("low").or(0.0),
            level("high"),
            DELAY,
            positive("rise_tau", SECOND),
            signed("fall_delay", SECOND).optional(),
            positive("fall_tau", SECOND).optional(),
        ],
        Pwl: [Field::new("points", Holds::Points), signed("repeat_from", SECOND).optional(), DELAY],
        Fm: [
            level("offset").or(0.0),
            level("amplitude"),
            ranged("carrier", HERTZ, Range::NotNegative),
            signed("index", ONE),
            ranged("frequency", HERTZ, Range::NotNegative),
            signed("carrier_phase_deg", ONE).or(0.0),
            signed("phase_deg", ONE).or(0.0),
        ],
        Table: [Field::new("rows", Holds::Rows(SAMPLES))],
        Noise: [
            Field::new("deviation", Holds::Constant(Measured::Level, Range::NotNegative)),
            ranged("correlation", SECOND, Range::NotNegative),
            level("mean").or(0.0),
            positive("step", SECOND).optional(),
        ],
        OnOff: [level("level"), positive("on", SECOND), ranged("off", SECOND, Range::NotNegative), DELAY],
        Flicker: [level("level"), positive("frequency", HERTZ), ranged("duty", ONE, Range::Within(0.0, 1.0)).or(0.5), DELAY],
        EyeSwap: [level("first"), level("second"), positive("interval", SECOND), positive("flicker", HERTZ).optional(), DELAY],
        Expression: [Field::new("value", Holds::Varying(Measured::Level, Range::Any))],
    }
    MEASURES {
        Dominance: [
            signal("left"),
            signal("right"),
            SKIP,
            UNTIL,
            Field::new("margin", Holds::Constant(Measured::Any, Range::Positive)).optional(),
            ANALYSIS,
        ],
        Waveform: [signal("signal"), SKIP, UNTIL, free("level").optional(), ANALYSIS],
        When: [moment("moment"), ANALYSIS],
        Find: AT_MOMENT,
        Slope: AT_MOMENT,
        Interval: [moment("from"), moment("to"), ANALYSIS],
        Samples: [signal("signal"), Field::new("at", Holds::Rows(TIMES)), ANALYSIS],
        Mean: STATISTIC,
        Rms: STATISTIC,
        Min: STATISTIC,
        Max: STATISTIC,
        PeakToPeak: STATISTIC,
        Integral: STATISTIC,
        MinAt: STATISTIC,
        MaxAt: STATISTIC,
        Formula: [Field::new("value", Holds::Readings)],
        Rate: [Field::new("of", Holds::Neurons), SKIP, UNTIL, positive("bin", SECOND).or(5e-3), ANALYSIS],
        Energy: [Field::new("of", Holds::Neurons), SKIP, UNTIL, ANALYSIS],
        Weights: [Field::new("of", Holds::Projection), ANALYSIS],
    }
    MOMENTS {
        At: [free("value")],
        Rise: CROSSING,
        Fall: CROSSING,
        Cross: CROSSING,
    }
    ANALYSES {
        Transient: [
            positive("duration", SECOND),
            effect("record_from", SECOND),
            signed("time_offset", SECOND).or(0.0),
            positive("sample", SECOND).optional(),
            ranged("tolerance", ONE, Range::Within(1e-10, 0.01)).or(TOLERANCE),
            positive("max_step", SECOND).optional(),
            positive("step", SECOND).optional(),
            METHOD,
        ],
        OperatingPoint: [],
        DcSweep: [
            Field::new("vary", Holds::Label),
            free("from"),
            free("to"),
            Field::new("step", Holds::Constant(Measured::Any, Range::NonZero)),
            Field::new("outer", Holds::Item(&[Kind::DcSweep], None)).optional(),
        ],
        AcSweep: [
            ranged("from", HERTZ, Range::NotNegative),
            positive("to", HERTZ),
            ranged("points", ONE, Range::Whole).or(20.0),
            Field::new("per", Holds::Choice(&["decade", "octave", "range"])).optional(),
        ],
    }
    LAYOUTS {
        Line: [],
        Ring: [],
        Grid: COLUMNS,
        Torus: COLUMNS,
    }
    STUDIES {
        Sweep: [VARY, positive("trials", ONE).optional(), Field::new("both_ways", Holds::Flag).optional(), Field::new("keep_traces", Holds::Flag).optional()],
        Bifurcation: [VARY],
    }
    CONNECTIONS {
        OneToOne: [],
        AllToAll: [],
        Probability: [ranged("value", ONE, Range::Within(0.0, 1.0))],
        InDegree: [ranged("count", ONE, Range::NotNegative)],
        Kernel: [ranged("radius", ONE, Range::NotNegative), formula("probability")],
        Matrix: [matrix("rows")],
        List: [Field::new("rows", Holds::Rows(SYNAPSES))],
    }
    TASKS {
        Shading: [
            count("images", 1.0, 1e8).or(2000.0),
            count("test_images", 1.0, 1e8).or(2000.0),
            count("scales", 1.0, 7.0).or(1.0),
            count("peaks", 1.0, 15.0).or(1.0),
            positive("curvature_width", ONE).or(1.5),
            positive("orientation_width_deg", ONE).or(40.0),
            share("offset").or(0.4 / 3.0),
            ranged("slant_deg", ONE, Range::Within(0.0, 90.0)).or(60.0),
        ],
        SpatialEdges: [
            count("size", 2.0, 1e4).or(12.0),
            effect("noise", ONE),
            share("chance").or(0.3),
            positive("lowest", ONE).or(0.5),
            positive("highest", ONE).or(2.0),
            count("fixed_side", 0.0, 1.0).or(0.0),
        ],
        TemporalSteps: [
            count("memory", 2.0, 1e4).or(10.0),
            effect("noise", ONE),
            share("chance").or(0.1),
            positive("lowest", ONE).or(1.0),
            positive("highest", ONE).or(3.0),
        ],
        Examples: [
            matrix("rows"),
            count("outputs", 1.0, 1e8).optional(),
            matrix("targets").optional(),
            Field::new("headings", Holds::Label).optional(),
            Field::new("classes", Holds::Flag).optional(),
            Field::new("class_names", Holds::Label).optional(),
            Field::new("unscaled", Holds::Flag).optional(),
            share("test").or(0.2),
        ],
    }
    RULES {
        Smoothed: [
            positive("rate", ONE).or(1.0),
            ranged("smoothing", ONE, Range::Within(0.0, 0.9999)).or(0.9),
            effect("margin", ONE).or(0.1),
            share("decay").or(0.0),
        ],
        Backpropagation: [positive("rate", ONE), effect("decay", ONE)],
        Adam: [positive("rate", ONE).or(1e-3), count("batch", 1.0, 1e8).or(32.0), effect("decay", ONE)],
    }
    {
        Training: [
            Field::new("task", Holds::Item(TASKS, None)),
            Field::new("layers", Holds::Records(Kind::Layer)),
            Field::new("rule", Holds::Item(RULES, None)),
            count("presentations", 0.0, 1e12),
            choice("schedule", &["constant", "ramp", "cosine"]).optional(),
            choice("loss", &["squared", "cross_entropy"]).optional(),
        ],
        Layer: [
            count("size", 1.0, 1e8).optional(),
            choice("unit", &["logistic", "tanh", "rectified", "linear"]),
            Field::new("connect", Holds::Item(&[Kind::AllToAll, Kind::OneToOne, Kind::Mask, Kind::Shared, Kind::Ties], None)).optional(),
            effect("spread", ONE).optional(),
            signed("diagonal", ONE).or(0.0),
            signed("bias", ONE).or(0.0),
            effect("bias_spread", ONE),
            matrix("weights").optional(),
            matrix("biases").optional(),
        ],
        Mask: [matrix("rows")],
        Shared: [count("width", 1.0, 1e8)],
        Ties: [matrix("rows")],
        Trained: [
            Field::new("weights", Holds::Label),
            choice("neurons", &HOSTS).optional(),
            formula("example"),
            PARAMS,
        ],
        Neuron: [statements("equations"), PARAMS, INITIAL, Field::new("spike", Holds::Record(Kind::Spike)).optional(), EVENTS, METHOD, Field::new("circuit", Holds::Record(Kind::Cell)).optional()],
        Cell: [Field::new("of", Holds::Label), Field::new("pins", Holds::Bindings).optional(), PARAMS],
        Event: [Field::new("crossing", Holds::Formula), Field::new("direction", Holds::Choice(&Direction::NAMES)).optional(), Field::new("then", Holds::Statements)],
        Spike: [Field::new("when", Holds::Formula), statements("then"), formula("refractory"), Field::new("hold", Holds::Labels).optional()],
        Synapse: [statements("equations"), PARAMS, INITIAL, statements("on_pre"), statements("on_post")],
        Population: [
            Field::new("neuron", Holds::Label).optional(),
            positive("size", ONE).optional(),
            Field::new("layout", Holds::Item(LAYOUTS, None)).optional(),
            PARAMS,
            INITIAL,
            METHOD,
            Field::new("spikes", Holds::Rows(SPIKES)).optional(),
        ],
        Projection: [
            Field::new("from", Holds::Label),
            Field::new("to", Holds::Label),
            Field::new("name", Holds::Label).optional(),
            Field::new("connect", Holds::Item(CONNECTIONS, None)).optional(),
            Field::new("self_connections", Holds::Flag).optional(),
            formula("weight"),
            formula("delay"),
            Field::new("synapse", Holds::Label).optional(),
            PARAMS,
        ],
        Circuit: [
            temperature("temperature").or(ROOM_TEMPERATURE),
            temperature("tnom").or(ROOM_TEMPERATURE),
            effect("gmin", Unit::SIEMENS).or(1e-12),
            Field::new("loose_ends", Holds::Flag).optional(),
        ],
    }
}
