use super::*;
use crate::RunOptions;

fn deck_of(model: &Model) -> String {
    Format::Spice.write(model).unwrap_or_else(|error| panic!("{error}"))
}

fn native(elements: &str, rest: &str) -> Model {
    let parts = "parts: {'lamp': Led, 'n': Npn, 'sw': Switch(threshold: 1)}";
    accepted(
        Format::Ron,
        &format!("Model(circuit: (loose_ends: true, {parts}, elements: {{ {elements} }}), {rest})")
            .replace('\'', "\""),
    )
}

#[test]
fn a_tidy_deck_comes_back_from_ron_word_for_word() {
    let deck = "* Everything

.global vdd
.param gain=2
.param load={gain * 1k}
.func soft(x) {tanh(x / gain)}

.subckt stage in out params: r=1k
r1 in out {r} tc1=1m m=2 temp=50
m1 out in 0 vdd mos w=4u l=1u
.model mos nmos(vto=0.7 uo=600 tnom=25)
.ic v(out)=1
.ends stage

vdd vdd 0 dc 5
v1 a 0 dc 1 ac 1 90 pulse(0 1 1m 1u 2u 3m 10m 2)
i1 0 a sin(0 1m 50)
v2 b 0 pwl(0 0 1m 1) r=0 td=1m
x1 a c stage r={load} m=3
e1 d 0 a b {gain}
f1 0 c v1 2
b1 0 c i=soft(v(a)) * v(b)**2 + temper
l1 c e 1m ic=0.1
l2 e 0 1m
k1 l1 l2 0.5
q1 a b c bjt area=2 dtemp=5
s1 a b c 0 relay on
w1 a b v1 fuse

.model bjt pnp(is=1f)
.model relay sw(vt=1 roff=1meg)
.model fuse csw(it=1)

.temp 30
.options gmin=1n reltol=1e-5
.ic v(c)=2
.nodeset v(d)=1
.tran 20u 0.1 1m uic
.dc v1 0 1 0.1 temp 0 50 25
.ac dec 10 1 1k
.op
.save v(a) i(v1) @q1[ic]
.meas tran delay trig v(a) val=0.5 rise=1 targ v(c) val=1 fall=last td=1m
.meas ac peak max vdb(c) from=10
.meas tran twice param='2 * delay'
.end
";
    assert_eq!(deck_of(&accepted(Format::Ron, &ron_of(&accepted(Format::Spice, deck)))), deck);
}

#[test]
fn native_elements_get_spice_names_and_forms() {
    let deck = deck_of(&native(
        "'Supply': Voltage(plus: 'A', minus: 'GND', wave: Pulse(high: '5 V', period: '2 ms')),
        'load': Resistor(between: ('A', 'a'), value: '1 MOhm'),
        'rload': Resistor(between: ('a', 'my node'), value: 'R'),
        'knob': Potentiometer(start: 'a', wiper: 'w', end: '0', total: '10k', position: 1),
        'led': Diode(anode: 'w', cathode: '0', part: 'lamp'),
        'copy': Current(from: '0', to: 'w', wave: Expression('-i(load) / 2')),
        'gate': Switch(between: ('a', '0'), control: 'v(a) * t', part: 'sw')",
        "title: 'One\\n.control\\nshell x', params: {'R': 1, 'r': 2, 'time': 3}, run: (duration: '10 ms'),
        measures: {'wave': Waveform(signal: 'v(a)'), 'double': Formula('2 * wave.period')}",
    ));
    let expected = [
        "* One .control shell x",
        ".param r_2=2",
        ".param time_2=3",
        "vsupply a 0 pulse(0 5 0 2n 2n 1m 2m)",
        "vsense_load_1 a sense_load_1 0",
        "rload sense_load_1 a_2 1meg",
        "rload_2 a_2 my_node {r}",
        "rknob a_2 w 10k",
        "rknob_end w 0 10m",
        "dled w 0 lamp",
        ".model lamp d(is=1e-18 n=2)",
        "fcopy 0 w vsense_load_1 -0.5",
        "bgate_control gate_control 0 v=v(a_2) * time",
        "sgate a_2 0 gate_control 0 sw",
        "* SPICE cannot measure wave, of the kind Waveform",
        "* SPICE cannot measure double, of the kind Formula",
    ];
    for line in expected {
        assert!(deck.lines().any(|found| found == line), "{line} in\n{deck}");
    }
    accepted(Format::Spice, &deck);
}

#[test]
fn every_native_function_keeps_its_value() {
    let expressions = "x^3;x^-1;x^2;x^k;pow(x, k);2^k^2;-x^2;3 * -x^2;1 - (x - 2);1 / (x * 2);!x;(x < 0) + 1;x < 0 == 1;\
        x > 0 || k > 0 && x < -9;x < 0 ? 1 : 2;sign(x);step(-x);ramp(x);clamp(x, -1, 1);round(x);trunc(x);mod(x, 2);\
        hypot(x, 1);db(x);atan2(1, x);atan2(x, -1);atan2(-2, 0) * x;atan2(x, 2);table(x, -3, 1, -2, 5, 0, 0);\
        table(x, 0, k, 1, 2);pi * temperature;f(x + 1);ln(-x) + log10(-x)";
    for expression in expressions.split(';') {
        for x in ["-2.5", "v(b)"] {
            let model = native(
                "'vb': Voltage(plus: 'b', minus: '0', wave: Dc(-2.5)), 'va': Voltage(plus: 'a', minus: '0', wave: Expression('y'))",
                &format!(
                    "params: {{'x': '{x}', 'k': 3, 'y': '{expression}'}}, functions: {{'f(u)': 'u^3 * k'}}"
                ),
            );
            let deck = deck_of(&model);
            assert!(
                is_close(resting(&accepted(Format::Spice, &deck), "v(a)"), resting(&model, "v(a)")),
                "{deck}"
            );
        }
    }
}

#[test]
fn waves_and_starting_values_give_the_same_run() {
    let waves = [
        "Pulse(high: 1, delay: 0.1)",
        "Pulse(low: 1, high: 2, rise: 0.1, fall: 0.1, width: 0, period: 0.3, count: 2)",
        "Pulse(high: 1, rise: 'zero', period: 0.3)",
        "Exp(high: 1, rise_tau: 0.2)",
        "Sine(amplitude: 1, frequency: 0, phase_deg: 30)",
        "Fm(amplitude: 1, carrier: 2, index: 1, frequency: 1, phase_deg: 10)",
        "Pwl(points: [(0, 0), (0.2, 1), (0.2, 2), (0.3, 0)], repeat_from: 0, delay: 0.1)",
        "Expression('table(t, 0.2, 0, 0.4, 1)')",
    ];
    for wave in waves {
        let model = native(
            &format!(
                "'drive': Current(from: '0', to: 'a', wave: {wave}, copies: 2),
                'c': Capacitor(between: ('a', '0'), value: 1), 'coil': Inductor(between: ('a', 'b'), value: 1),
                'pot': Potentiometer(start: 'b', wiper: '0', total: 2, position: 't')"
            ),
            "params: {'zero': 0}, initial: {'i(coil)': 0.5, 'v(a)': 2}, run: (duration: 1, tolerance: 1e-7),
            measures: {'end': Find(signal: 'i(pot)', moment: At(0.9))}",
        );
        let end = |model: &Model| {
            model.run(&RunOptions::default()).unwrap().measure("end").unwrap().number("value").unwrap()
        };
        let deck = deck_of(&model);
        assert!((end(&accepted(Format::Spice, &deck)) - end(&model)).abs() < 1e-5, "{deck}");
    }
}

#[test]
fn what_spice_cannot_express_is_refused() {
    let source = |wave: &str| format!("'v': Voltage(plus: 'a', minus: '0', wave: {wave})");
    let hidden = "Model(circuit: (parts: {'d': Diode}, elements: {'x': Instance(of: 'outer', pins: [])}, subcircuits: {
        'outer': (parts: {'d': Led}, elements: {'x': Instance(of: 'inner', pins: [])}),
        'inner': (elements: {'d': Diode(anode: 'a', cathode: '0', part: 'd')})}))";
    let cases = [
        (
            native(
                &source("Dc('p')"),
                "params: {'p': 1}, analyses: [DcSweep(vary: 'p', from: 0, to: 1, step: 1)]",
            ),
            "this sweep",
        ),
        (
            native(&source("Pwl(points: [(0, 0), (2, 1)], repeat_from: 1)"), ""),
            "a repeat that starts between",
        ),
        (native(&source("Expression('t'), ac: 1"), ""), "`ac` on a source"),
        (
            native("'s': Switch(between: ('a', '0'), control: 'v(a)', part: 'sw', copies: 2)", ""),
            "copies of a switch",
        ),
        (accepted(Format::Ron, &hidden.replace('\'', "\"")), "that `d` is taken from the subcircuit"),
    ];
    for (model, expected) in cases {
        let error = Format::Spice.write(&model).unwrap_err().to_string();
        assert!(error.contains(&format!("a SPICE deck cannot express {expected}")), "{error}");
    }
}
