use super::*;

const CIRCUIT: &str = "v1 a 0 1\nr1 a b 1\nl1 b 0 1\nq1 a b 0 n\n.model n npn";

#[test]
fn analyses_starting_values_and_options() {
    expect_ron(
        CIRCUIT,
        &[
            (".tran 1u 2m", "run: (duration: '2 ms'),"),
            (".tran 2m", "run: (duration: '2 ms'),"),
            (
                ".tran 0 2m 1m 5u UIC",
                "initial: {},\n    run: (duration: '2 ms', record_from: '1 ms', max_step: '5 us')",
            ),
            (".ic V(a)=1 v(b) = {2}\n.tran 1 2", "hold: {\n        'v(a)': 1,\n        'v(b)': 2,"),
            (".ic v(b)=1 i(l1)=2\n.tran 1 2 uic", "initial: {\n        'v(b)': 1,\n        'i(l1)': 2,"),
            (
                "x1 a s\n.subckt s n\nr1 n k 1\n.ic v(k)=3\n.ends",
                "initial: {\n                    'v(k)': 3,",
            ),
            (".nodeset v(b)=1", "guess: {\n        'v(b)': 1,"),
            (".op", "OperatingPoint,"),
            (
                ".dc v1 0 5 1 temp -10 50 20",
                "step: 1, outer: DcSweep(vary: 'temperature', from: '-10 °C', to: '50 °C', step: 20))",
            ),
            (".param r1=2\n.dc r1 1 2 1", "vary: 'r1.value'"),
            (".ac oct 5 1 1k", "AcSweep(from: '1 Hz', to: '1 kHz', points: 5, per: 'octave')"),
            (
                ".temp 50\n.options temp=70 tnom=20 gmin=1n",
                "temperature: '50 °C',\n        tnom: '20 °C',\n        gmin: '1 nS'",
            ),
            (".tran 1 2\n.option reltol=1u", "tolerance: '1u'"),
            (".tran 1 2\n.option reltol=0.01 rshunt=0", "run: (duration: '2 s')"),
            (".title Another Name", "title: 'Another Name'"),
        ],
    );
    assert_eq!(
        notes(".options method=gear noacct abstol=1p\n.four 1k v(a)\n.backanno"),
        "commands that were passed over: `.four`, `.backanno`\noptions that were passed over: `method`, `noacct`, `abstol`"
    );
}

#[test]
fn recorded_signals() {
    expect_ron(
        CIRCUIT,
        &[
            (
                ".save a v(b) v1#branch @q1[ic] ib(q1) @r1[i]",
                "['v(a)', 'v(b)', 'i(v1)', 'i(q1.collector)', 'i(q1.base)', 'i(r1)']",
            ),
            (".save all i(v1)", "['all', 'i(v1)']"),
            (".save v(a)\n.print tran v(b) v(a)", "['v(a)', 'v(b)']"),
            (".plot tran v(a) (0,5) i(l1) v(a, b) i(v1)", "['all', 'v(a,b)', 'i(v1)']"),
            (".print ac vdb(a) vp(a,b) mag(i(v1)) db(v(b)/v(a))", "['all', 'v(a,b)', 'i(v1)']"),
            (".print dc par('v(a)*i(v1)')", "['all', 'v(a) * i(v1)']"),
            ("x1 a s\n.subckt s n\nv2 n k 1\n.ends\n.save i(v.x1.v2) v(x1.k)", "['i(x1.v2)', 'v(x1.k)']"),
        ],
    );
    assert!(!ron(&format!("{CIRCUIT}\n.print tran v(a) i(l1)\n.probe")).contains("record"));
}

#[test]
fn measures() {
    expect_ron(
        &format!("{CIRCUIT}\n.tran 1 9\n.ac dec 1 1 10\n.dc v1 0 1 1"),
        &[
            (
                ".meas tran m trig v(a) val=1 rise=1 td=2 targ v(b) val=3 fall=last",
                "Interval(from: Rise(signal: 'v(a)', level: 1, after: 2), to: Fall(signal: 'v(b)', level: 3, nth: -1))",
            ),
            (
                ".measure tran m trig at=1 targ v(b)=3",
                "Interval(from: At(1), to: Cross(signal: 'v(b)', level: 3))",
            ),
            (
                ".meas tran m when v(a)=v(b) cross=2",
                "When(moment: Cross(signal: 'v(a) - v(b)', level: 0, nth: 2))",
            ),
            (".meas m find i(v1) at 2", "Find(signal: 'i(v1)', moment: At(2))"),
            (
                ".param x=1\n.meas tran m deriv v(a) when v(b)=x",
                "Slope(signal: 'v(a)', moment: Cross(signal: 'v(b)', level: 'x'))",
            ),
            (".meas tran m avg par('v(a)*2') from=1 to=2", "Mean(signal: 'v(a) * 2', skip: 1, until: 2)"),
            (".meas dc m pp v(a)", "PeakToPeak(signal: 'v(a)', analysis: 'dc')"),
            (".meas ac m max_at vdb(a)", "MaxAt(signal: 'db(v(a))', analysis: 'ac')"),
            (".meas ac m min v(a)", "Min(signal: 'real(v(a))', analysis: 'ac')"),
            (".meas ac m find vp(a) at=2", "signal: 'phase(v(a))'"),
            (".meas tran t integ v(a)\n.meas tran m param='2 * t'", "Formula('2 * t')"),
        ],
    );
    assert!(
        notes(".meas ac gain max v(a)")
            .contains("passed over, for want of their analysis or of a script's values: `gain`")
    );
}

#[test]
fn control_blocks_give_their_plain_analyses_and_nothing_else() {
    let cards = format!(
        "{CIRCUIT}\n.tran 1 9\n.control\nset noaskquit\noption temp=30\nsave v(a)\nrun\ntran 1 9\ntran 1 5 $ shorter
        meas tran top max v(a)\nlet x = v(a) * 2\nmeas tran twice max x\nforeach n 1 2\necho $n\nend
        shell touch file\nac dec 1 1 10\nplot v(a)\nquit\nop\n.endc"
    );
    let found = ron(&cards);
    let analyses =
        "[\n        Transient(duration: '9 s'),\n        Transient(duration: '5 s'),\n        AcSweep(";
    for expected in
        [analyses, "'30 °C'", "record: ['v(a)']", "'top': Max(signal: 'v(a)', analysis: 'traces_2')"]
    {
        assert!(found.contains(expected), "{expected} in {found}");
    }
    assert!(!found.contains("OperatingPoint"));
    assert!(notes(&cards).contains("in `.control`: `set`, `let`, `foreach`, `echo`, `shell`, `plot`, `op`"));
    assert!(notes(&cards).contains("values: `twice`"));
}

#[test]
fn commands_that_would_change_the_result_are_refused() {
    expect_mistake(
        CIRCUIT,
        &[
            (".step param r 1 2 0", "step: these steps never reach their end"),
            (".if (1)", "if: `.if` is not supported"),
            (".trna 1 2", "trna: unknown command"),
            (".tran 1 2 startup", "startup: unexpected"),
            (".tran 1 2\n.tran 1 3 uic", "tran: either every transient"),
            (".ac 10 1 1k", "10: expected `dec`"),
            (".dc v1 list 1 2", "v1: only sweeps in equal steps"),
            (".temp 0 27", "27: unexpected"),
            (".options rshunt=1g", "rshunt: the option `rshunt` changes the circuit"),
            (".options frobnicate", "frobnicate: unknown option"),
            (".save @q1[gm]", "@q1[gm]: `gm` of `q1` cannot be read"),
            (".tran 1 2\n.meas tran m err v(a)", "err: unknown measure"),
            (".tran 1 2\n.meas tran m when v(a)=1 rise=last to=1", "1: the last crossing"),
            (".ac dec 1 1 2\n.meas ac m max db(v(a)/v(b))", "db(v(a)/v(b)): an AC measure takes one signal"),
            (".control\nalter r1 2\n.endc", "alter: `alter` changes the circuit"),
            (".control\nset temp=50\n.endc", "set: `set` changes an option"),
            (".control\nrepeat 2\nop\nend\n.endc", "op: `op` stands in a loop"),
            (".control\ntran 1 $stop\n.endc", "tran: `tran` uses a variable"),
            (".control\nop\noption temp=50\n.endc", "temp: `temp` can only be set"),
            (".control\nop", ".control: this `.control` has no `.endc`"),
        ],
    );
}
